package payload

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/headwater/headwater/internal/format/protofile"
	"github.com/headwater/headwater/internal/format/registry"

	// A registry has these built in, so no schema lists them among its references.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// confluentFiles declare the names and numbers of the two that Confluent's registry adds.
var confluentFiles = map[string]string{
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

// rootPath is the name under which the schema itself is compiled, and that of no import.
const rootPath = "<schema>"

const linkTimeout = 10 * time.Second

func compileProtobuf(s registry.Schema, message string) (Schema, error) {
	texts := map[string]string{rootPath: s.Text}
	for _, imported := range s.Imports() {
		texts[imported.Name] = imported.Schema
	}
	return link(func(path string) (string, bool) { text, ok := texts[path]; return text, ok }, message)
}

func readProtobuf(root, rootText, message string) (Schema, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	return link(func(path string) (string, bool) {
		for below := root; path != rootPath && filepath.IsLocal(path) && filepath.Dir(below) != below; below = filepath.Dir(below) {
			if text, err := readText(filepath.Join(filepath.Dir(below), path)); err == nil {
				return text, true
			}
		}
		return rootText, path == rootPath
	}, message)
}

// link compiles the file at rootPath with what it imports.
func link(find func(path string) (text string, ok bool), message string) (Schema, error) {
	resolve := protocompile.ResolverFunc(func(path string) (result protocompile.SearchResult, err error) {
		text, found := find(path)
		if !found {
			text, found = confluentFiles[path]
		}
		switch encoded := protofile.Encoded(text); {
		case found && encoded != nil:
			encoded.Name, result.Proto = &path, encoded
		case found:
			result.Source = strings.NewReader(text)
		default:
			if result.Desc, err = protoregistry.GlobalFiles.FindFileByPath(path); err != nil {
				err = fmt.Errorf("the import %s was not found", path)
			}
		}
		return result, err
	})
	ctx, cancel := context.WithTimeout(context.Background(), linkTimeout)
	defer cancel()
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolve)}).Compile(ctx, rootPath)
	if err != nil {
		return nil, err
	}
	return newProtobufSchema(files[0], message)
}
