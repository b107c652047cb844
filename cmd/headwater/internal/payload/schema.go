package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/text"
)

// Schema converts the values of one schema.
type Schema interface {
	// decode also returns the name of the value's type, if it has one.
	decode(data []byte, in frame) (value json.RawMessage, name string, err error)
	// encode returns, for a framed value, all that follows the schema's id.
	encode(value json.RawMessage, framed bool) ([]byte, error)
	// source is the schema as a registry takes it.
	source() (registry.Schema, error)
}

// frame is what is known of a value from its framing.
type frame struct {
	framed  bool
	indexes []int
}

// compile takes the name of the Protobuf message to write, or "" for the only one.
func compile(s registry.Schema, message string) (Schema, error) {
	if s.Language == registry.Protobuf {
		return compileProtobuf(s, message)
	} else if message != "" {
		return nil, errors.New("only a Protobuf schema has messages to choose from")
	} else if s.Language == registry.JSONSchema {
		return jsonSchema{s}, nil
	}
	parsed, err := avrowire.Parse(s)
	return avroSchema{s, parsed}, err
}

// ReadSchema compiles a file, whose name's ending tells its language. The imports of a
// .proto file are looked for in its folder and those above.
func ReadSchema(path, message string) (s Schema, err error) {
	source := registry.Schema{}
	if source.Text, err = readText(path); err != nil {
		return nil, err
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".proto":
		s, err = readProtobuf(path, source.Text, message)
	case ".json":
		source.Language = registry.JSONSchema
		s, err = compile(source, message)
	case ".avsc":
		source.Text = avrowire.Plain(source.Text)
		s, err = compile(source, message)
	default:
		err = errors.New("want a schema whose name ends in .avsc, .proto or .json")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

const maxSchemaBytes = 16 << 20

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxSchemaBytes || info.IsDir()) {
		return "", fmt.Errorf("%s: want a file of at most %d MiB", path, maxSchemaBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8", path)
	}
	return string(data), err
}

type avroSchema struct {
	text   registry.Schema
	parsed *avrowire.Schema
}

func (s avroSchema) source() (registry.Schema, error) { return s.text, nil }

func (s avroSchema) decode(data []byte, in frame) (json.RawMessage, string, error) {
	if in.framed {
		data = avrowire.Payload(s.parsed, data)
	}
	value, err := avrowire.ToJSON(s.parsed, data)
	if err != nil {
		return nil, "", err
	}
	held, err := avrowire.BranchOf(s.parsed, data)
	return value, held.Name, err
}

func (s avroSchema) encode(value json.RawMessage, framed bool) ([]byte, error) {
	data, err := avrowire.FromJSON(s.parsed, value)
	if err == nil && framed {
		data = avrowire.Framed(s.parsed, data)
	}
	return data, err
}

type jsonSchema struct{ text registry.Schema }

func (s jsonSchema) source() (registry.Schema, error) { return s.text, nil }

func (jsonSchema) decode(data []byte, _ frame) (json.RawMessage, string, error) {
	value, err := compact(data)
	return value, "", err
}

func (jsonSchema) encode(value json.RawMessage, _ bool) ([]byte, error) { return compact(value) }

func compact(data []byte) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the value is not UTF-8")
	}
	var value bytes.Buffer
	if err := json.Compact(&value, text.WithoutBOM(data)); err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	return value.Bytes(), nil
}
