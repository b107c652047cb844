// Package avrowire works on Avro's binary encoding without Go values: it parses schemas
// as leniently as Java does, checks data, resolves it to another schema, and converts it
// to and from JSON.
//
// The Avro library, which fills Go values, does not do these. It refuses schemas that Java writes, and
// its resolution ignores logical types, so it would read a decimal or a time in the wrong scale or unit.
//
// It may import registry.
package avrowire

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is one of Avro's types.
type Kind uint8

// The kinds. Those up to String are the primitive ones.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Record
	Enum
	Fixed
	Array
	Map
	Union
)

var kindNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "fixed", "array", "map", "union"}

func (k Kind) String() string { return kindNames[k] }

// Schema is a parsed schema, which may contain itself. It is not changed once it is in use.
type Schema struct {
	Kind Kind
	// Name and Aliases are the full names of a record, an enum or a fixed.
	Name    string
	Aliases []string
	Fields  []Field
	// Symbols are an enum's, and Fallback is its default or "".
	Symbols  []string
	Fallback string
	Size     int
	// Items are those of an array, or the values of a map.
	Items    *Schema
	Branches []*Schema

	// Logical is the logical type, also an unknown one, or "".
	Logical          string
	Precision, Scale int
	// ConnectName is the logical type that Kafka Connect has given it, or "".
	ConnectName string
	// Range narrows an int or a long to what a reader can hold.
	Range *Range
}

// Range is that of a Go type, with both ends included.
type Range struct {
	Min, Max int64
	Of       string
}

// Field is one of a record's.
type Field struct {
	Name    string
	Aliases []string
	Schema  *Schema
	// Default is as encoding/json gives it, with each number a json.Number.
	Default    any
	HasDefault bool
}

// String is the schema's name, or else its kind's.
func (s *Schema) String() string { return cmp.Or(s.Name, s.Kind.String()) }

// Optional returns the other branch of a union of null and one type, or nil.
func (s *Schema) Optional() *Schema {
	if i := slices.IndexFunc(s.Branches, func(b *Schema) bool { return b.Kind == Null }); i >= 0 && len(s.Branches) == 2 {
		return s.Branches[1-i]
	}
	return nil
}

// split takes a full name apart.
func split(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

// Identical reports whether data of one schema is, as it stands, data of the other
// with the same meaning.
func Identical(a, b *Schema) bool { return identity{}.holds(a, b) }

// identity has the pairs that are identical unless another pair turns out not to be.
type identity map[[2]*Schema]bool

func (seen identity) holds(a, b *Schema) bool {
	if a == b || seen[[2]*Schema{a, b}] {
		return true
	}
	seen[[2]*Schema{a, b}] = true
	return a.Kind == b.Kind && a.Name == b.Name && a.Size == b.Size && a.Logical == b.Logical && a.Scale == b.Scale && a.Range == b.Range &&
		slices.Equal(a.Symbols, b.Symbols) && seen.holds(a.Items, b.Items) && slices.EqualFunc(a.Branches, b.Branches, seen.holds) &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b Field) bool { return a.Name == b.Name && seen.holds(a.Schema, b.Schema) })
}

// Dropped returns the name of a field that resolving from one schema to the other leaves out, or "".
func Dropped(from, to *Schema) string { return identity{}.dropped(from, to) }

func (seen identity) dropped(from, to *Schema) (name string) {
	if from == nil || to == nil || seen[[2]*Schema{from, to}] {
		return ""
	}
	seen[[2]*Schema{from, to}] = true
	for _, branch := range from.Branches {
		name = cmp.Or(name, seen.dropped(branch, to))
	}
	for _, branch := range to.Branches {
		if to.Optional() != nil || branch.Name == from.Name {
			name = cmp.Or(name, seen.dropped(from, branch))
		}
	}
	if from.Kind != to.Kind {
		return name
	}
	for _, f := range from.Fields {
		i := slices.IndexFunc(to.Fields, func(own Field) bool { return own.Name == f.Name || slices.Contains(own.Aliases, f.Name) })
		if i < 0 {
			return f.Name
		}
		name = cmp.Or(name, seen.dropped(f.Schema, to.Fields[i].Schema))
	}
	return cmp.Or(name, seen.dropped(from.Items, to.Items))
}
