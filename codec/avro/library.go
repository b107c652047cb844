package avro

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/iskorotkov/avro/v2"

	"github.com/headwater/headwater/internal/format/avrowire"
)

// Java takes names such as my-server.db and größe, and the library has only this switch for it.
func init() { avro.SkipNameValidation = true }

// newLibrary returns what moves values between Go and Avro.
func newLibrary() avro.API {
	// An array is one block with no size, as in Java, so that a key has the same
	// bytes and partition. Sizes need no limit, because the data has been checked.
	return avro.Config{BlockLength: math.MaxInt32, DisableBlockSizeHeader: true, MaxByteSliceSize: -1}.Freeze()
}

// librarySchema returns a schema in the library's own form.
func librarySchema(s *avrowire.Schema) (avro.Schema, error) { return translated{}.schema(s) }

// translated has the named types so far.
type translated map[*avrowire.Schema]avro.NamedSchema

func (t translated) schema(s *avrowire.Schema) (_ avro.Schema, err error) {
	if known := t[s]; known != nil {
		return avro.NewRefSchema(known), nil
	}
	switch s.Kind {
	case avrowire.Null:
		return avro.NewNullSchema(), nil
	case avrowire.Record:
		return t.record(s)
	case avrowire.Enum:
		t[s], err = avro.NewEnumSchema(s.Name, "", s.Symbols)
		return t[s], err
	case avrowire.Fixed:
		t[s], err = avro.NewFixedSchema(s.Name, "", s.Size, logical(s))
		return t[s], err
	case avrowire.Array:
		items, err := t.schema(s.Items)
		return avro.NewArraySchema(items), err
	case avrowire.Map:
		values, err := t.schema(s.Items)
		return avro.NewMapSchema(values), err
	case avrowire.Union:
		return t.union(s)
	}
	return avro.NewPrimitiveSchema(avro.Type(s.Kind.String()), logical(s)), nil
}

func (t translated) union(s *avrowire.Schema) (_ avro.Schema, err error) {
	branches := make([]avro.Schema, len(s.Branches))
	for i, branch := range s.Branches {
		if branches[i], err = t.schema(branch); err != nil {
			return nil, err
		}
	}
	return avro.NewUnionSchema(branches)
}

func (t translated) record(s *avrowire.Schema) (avro.Schema, error) {
	// The fields are filled in afterwards, because they may refer to the record.
	fields := make([]*avro.Field, len(s.Fields))
	record, err := avro.NewRecordSchema(s.Name, "", fields)
	if err != nil {
		return nil, err
	}
	t[s] = record
	for i, f := range s.Fields {
		fields[i], _ = avro.NewField(f.Name, avro.NewNullSchema())
	}
	for i, f := range s.Fields {
		if fields[i], err = t.field(f); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// field leaves out a default that the library cannot write. Resolution does not use it.
func (t translated) field(f avrowire.Field) (*avro.Field, error) {
	schema, err := t.schema(f.Schema)
	if err != nil {
		return nil, err
	}
	if f.HasDefault {
		if field, err := avro.NewField(f.Name, schema, avro.WithAliases(f.Aliases), avro.WithDefault(libraryDefault(f.Default))); err == nil {
			return field, nil
		}
	}
	return avro.NewField(f.Name, schema, avro.WithAliases(f.Aliases))
}

// libraryDefault copies a JSON value, which the library changes. It takes each number as
// a float64, and only a long also as an int64.
func libraryDefault(node any) any {
	switch node := node.(type) {
	case json.Number:
		if n, err := node.Int64(); err == nil && (n > 1<<53 || n < -1<<53) {
			return n
		}
		n, _ := node.Float64()
		return n
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = libraryDefault(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(node))
		for name, member := range node {
			members[name] = libraryDefault(member)
		}
		return members
	}
	return node
}

// logical returns nil unless the library knows the logical type and it is valid.
func logical(s *avrowire.Schema) avro.LogicalSchema {
	switch name := avro.LogicalType(s.Logical); {
	case name == avro.Decimal && s.Precision >= max(s.Scale, 1) && (s.Kind == avrowire.Bytes || float64(s.Precision) <= float64(8*s.Size)*math.Log10(2)):
		return avro.NewDecimalLogicalSchema(s.Precision, s.Scale)
	case name == avro.UUID && s.Kind == avrowire.String, name == avro.Duration && s.Size == 12, s.IsTime():
		return avro.NewPrimitiveLogicalSchema(name)
	}
	return nil
}

func isNanos(s *avrowire.Schema) bool { return strings.HasSuffix(s.Logical, "timestamp-nanos") }
