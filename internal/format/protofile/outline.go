package protofile

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/headwater/headwater/internal/format/registry"
)

// Outline tells which of a file's messages a list of indexes stands for.
type Outline struct {
	messages []message
}

type message struct {
	name string
	// implied marks the entry of a map field, which the file's text does not declare.
	implied bool
	nested  []message
}

// Parse reads a schema. It needs none of the imports.
func Parse(schema registry.Schema) (Outline, error) {
	if err := schema.In(registry.Protobuf); err != nil {
		return Outline{}, err
	}
	file, err := unlinked(schema.Text)
	return Outline{outline(file.GetPackage(), file.GetMessageType())}, err
}

// Encoded returns the file that a schema's text holds as a descriptor in base64, which is
// how some clients register it, or else nil.
func Encoded(text string) *descriptorpb.FileDescriptorProto {
	file := &descriptorpb.FileDescriptorProto{}
	if data, err := base64.StdEncoding.DecodeString(text); err != nil || proto.Unmarshal(data, file) != nil {
		return nil
	}
	return file
}

func unlinked(text string) (*descriptorpb.FileDescriptorProto, error) {
	if file := Encoded(text); file != nil {
		return file, nil
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	const validate = false
	result, err := parser.ResultFromAST(tree, validate, handler)
	if err != nil {
		return nil, err
	}
	return result.FileDescriptorProto(), nil
}

// OutlineOf returns that of a compiled file.
func OutlineOf(file protoreflect.FileDescriptor) Outline {
	return Outline{outline(string(file.Package()), protodesc.ToFileDescriptorProto(file).GetMessageType())}
}

func outline(scope string, declared []*descriptorpb.DescriptorProto) (messages []message) {
	for _, d := range declared {
		name := strings.TrimPrefix(scope+"."+d.GetName(), ".")
		messages = append(messages, message{name, d.GetOptions().GetMapEntry(), outline(name, d.GetNestedType())})
	}
	return messages
}

// Name returns the full name of the message at those indexes, or "" if there is none.
//
// Java counts the nested messages that the text declares, and other clients also the
// entries of map fields. Where that gives two messages, expected decides, or else Java.
func (o Outline) Name(indexes []int, expected string) string {
	all := find(o.messages, indexes, true)
	if len(indexes) == 1 || all == expected && all != "" {
		return all
	} else if declared := find(o.messages, indexes, false); declared != "" {
		return declared
	}
	return all
}

func find(messages []message, indexes []int, countImplied bool) (name string) {
	for _, index := range indexes {
		if !countImplied {
			messages = slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.implied })
		}
		if index >= len(messages) || messages[index].implied {
			return ""
		}
		name, messages = messages[index].name, messages[index].nested
	}
	return name
}

// Indexes returns those of the message with that full name as Java counts them, or nil.
func (o Outline) Indexes(name string) []int { return indexesIn(o.messages, name) }

func indexesIn(messages []message, name string) []int {
	for i, m := range slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.implied }) {
		if m.name == name {
			return []int{i}
		} else if inner := indexesIn(m.nested, name); inner != nil {
			return append([]int{i}, inner...)
		}
	}
	return nil
}

// Indexes returns those of a message in its file.
func Indexes(message protoreflect.MessageDescriptor) []int {
	return OutlineOf(message.ParentFile()).Indexes(string(message.FullName()))
}
