// Package protofile converts between Protobuf descriptors and the .proto text and
// message indexes of a Schema Registry.
//
// It may import registry and codec.
package protofile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jhump/protoreflect/v2/protoprint"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/registry"
)

// Print returns a file as a schema whose references are its imports.
func Print(file protoreflect.FileDescriptor) (registry.Schema, error) {
	root, err := printed{}.file(file)
	return registry.Schema{Language: registry.Protobuf, Text: root.Schema, References: root.References}, err
}

// printed has the files done so far, by path.
type printed map[string]codec.Reference

func (p printed) file(file protoreflect.FileDescriptor) (codec.Reference, error) {
	if known, ok := p[file.Path()]; ok {
		return known, nil
	}
	var text strings.Builder
	if err := (&protoprint.Printer{OmitComments: protoprint.CommentsAll}).PrintProtoFile(file, &text); err != nil {
		return codec.Reference{}, fmt.Errorf("printing %s: %w", file.Path(), err)
	}
	r := codec.Reference{Name: file.Path(), Schema: text.String()}
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i); !builtIn(imported.Path()) {
			inner, err := p.file(imported.FileDescriptor)
			if err != nil {
				return r, err
			}
			r.References = append(r.References, inner)
		}
	}
	p[file.Path()] = r
	return r, nil
}

// builtIn reports whether a registry knows a file without its being registered.
func builtIn(path string) bool {
	return slices.ContainsFunc([]string{"google/protobuf/", "google/type/", "confluent/"}, func(folder string) bool { return strings.HasPrefix(path, folder) })
}
