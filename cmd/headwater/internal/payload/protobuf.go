package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headwater/headwater/internal/format/protofile"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/text"
)

type protobufSchema struct {
	file    protoreflect.FileDescriptor
	outline protofile.Outline
	// files has the file and its imports, and types their messages, for fields of type Any.
	files *protoregistry.Files
	types *dynamicpb.Types
	// chosen is the name that the user has given, or "".
	chosen string
}

func newProtobufSchema(file protoreflect.FileDescriptor, message string) (Schema, error) {
	s := protobufSchema{file: file, outline: protofile.OutlineOf(file), files: &protoregistry.Files{}, chosen: message}
	s.register(file)
	s.types = dynamicpb.NewTypes(s.files)
	if message == "" {
		return s, nil
	}
	_, err := s.message(message)
	return s, err
}

func (s protobufSchema) register(file protoreflect.FileDescriptor) {
	if _, err := s.files.FindFileByPath(file.Path()); err == nil || s.files.RegisterFile(file) != nil {
		return
	}
	for i := range file.Imports().Len() {
		s.register(file.Imports().Get(i).FileDescriptor)
	}
}

// message finds one of the file's by its name, with or without the package. "" is the only one.
func (s protobufSchema) message(name string) (protoreflect.MessageDescriptor, error) {
	all := s.file.Messages()
	if all.Len() == 0 {
		return nil, errors.New("the schema defines no message")
	}
	if name == "" && all.Len() == 1 {
		return all.Get(0), nil
	}
	for _, full := range []string{name, string(s.file.Package()) + "." + name} {
		found, _ := s.files.FindDescriptorByName(protoreflect.FullName(full))
		if message, ok := found.(protoreflect.MessageDescriptor); ok && message.ParentFile().Path() == s.file.Path() {
			return message, nil
		}
	}
	names := make([]string, all.Len())
	for i := range names {
		names[i] = string(all.Get(i).FullName())
	}
	return nil, fmt.Errorf("say with --proto-message which of the schema's messages it is: %.500s", strings.Join(names, ", "))
}

func (s protobufSchema) source() (registry.Schema, error) { return protofile.Print(s.file) }

func (s protobufSchema) decode(data []byte, in frame) (json.RawMessage, string, error) {
	name := s.chosen
	if in.framed {
		if name = s.outline.Name(in.indexes, ""); name == "" {
			return nil, "", fmt.Errorf("its schema has no message %v", in.indexes)
		}
	}
	descriptor, err := s.message(name)
	if err != nil {
		return nil, "", err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: s.types}).Unmarshal(data, message); err != nil {
		return nil, "", err
	}
	value, err := protojson.MarshalOptions{Resolver: s.types}.Marshal(message)
	if err == nil {
		// protojson varies its spaces on purpose.
		value, err = compact(value)
	}
	return value, string(descriptor.FullName()), err
}

func (s protobufSchema) encode(value json.RawMessage, framed bool) ([]byte, error) {
	descriptor, err := s.message(s.chosen)
	if err != nil {
		return nil, err
	}
	message, out := dynamicpb.NewMessage(descriptor), []byte{}
	if err := (protojson.UnmarshalOptions{Resolver: s.types}).Unmarshal(text.WithoutBOM(value), message); err != nil {
		return nil, fmt.Errorf("not a %s: %w", descriptor.FullName(), err)
	}
	if framed {
		out = registry.AppendIndexes(out, protofile.Indexes(descriptor))
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(out, message)
}
