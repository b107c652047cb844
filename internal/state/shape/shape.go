// Package shape compares stored JSON with the fields of a Go type, and carries the fields that the
// type lacks over to the entry that replaces it. It is slow, and only for entries that differ from
// what their type would write.
//
// It may import jsonobject.
package shape

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// Shape is where a type's JSON has which fields. It is nil for a type with none, and for one that
// decodes itself.
type Shape struct {
	// elem is set for a slice, an array or a map, and otherwise it is a struct.
	elem   *Shape
	fields []field
}

type field struct {
	name  string
	shape *Shape
	// depth and tagged decide among the fields of embedded structs that have one name.
	depth  int
	tagged bool
}

// Of returns the shape that encoding/json gives a type.
func Of(t reflect.Type) *Shape { return shapes{}.of(t) }

// shapes are those of the types seen so far, of which some may contain themselves.
type shapes map[reflect.Type]*Shape

func (made shapes) of(t reflect.Type) *Shape {
	if s, seen := made[t]; seen {
		return s
	} else if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	s := new(Shape)
	switch t.Kind() {
	case reflect.Pointer:
		return made.of(t.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		made[t] = s
		if s.elem = made.of(t.Elem()); s.elem != nil {
			return s
		}
		made[t] = nil
	case reflect.Struct:
		made[t] = s
		s.fields = visible(made.fieldsOf(t, nil))
		return s
	}
	return nil
}

// fieldsOf includes those of embedded structs. The outer types are those that embed t.
func (made shapes) fieldsOf(t reflect.Type, outer []reflect.Type) (all []field) {
	for f := range t.Fields() {
		tag, inner := f.Tag.Get("json"), f.Type
		name, _, _ := strings.Cut(tag, ",")
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch embedded := f.Anonymous && inner.Kind() == reflect.Struct; {
		case tag == "-" || !f.IsExported() && !embedded:
		case !embedded || name != "":
			all = append(all, field{cmp.Or(name, f.Name), made.of(f.Type), len(outer), name != ""})
		case !slices.Contains(outer, inner):
			all = append(all, made.fieldsOf(inner, append(outer, t))...)
		}
	}
	return all
}

// visible leaves the one field of each name that is nearest, or else tagged. A tie hides them all.
func visible(all []field) (fields []field) {
	for i, f := range all {
		hidden := false
		for j, other := range all {
			hidden = hidden || i != j && other.name == f.name && (other.depth < f.depth || other.depth == f.depth && (other.tagged || !f.tagged))
		}
		if !hidden {
			fields = append(fields, f)
		}
	}
	return fields
}

// find returns the index of the field that a name is decoded into, or -1.
func (s *Shape) find(name string) int {
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

// Has reports whether there is a field at a path, which is the names of fields joined by dots.
func (s *Shape) Has(path string) bool {
	for seen := map[*Shape]bool{}; s != nil && s.elem != nil && !seen[s]; s = s.elem {
		seen[s] = true
	}
	return s != nil && slices.ContainsFunc(s.fields, func(f field) bool {
		rest, within := strings.CutPrefix(path, f.name+".")
		return path == f.name || within && f.shape.Has(rest)
	})
}
