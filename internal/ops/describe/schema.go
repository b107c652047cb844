package describe

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"
)

// schema is the part of JSON Schema that Go types give. The zero value is anything.
// No field is required, because decoding requires none.
type schema struct {
	Ref        string             `json:"$ref,omitempty"`
	Type       []string           `json:"type,omitempty"`
	Format     string             `json:"format,omitempty"`
	Const      string             `json:"const,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	Values     *schema            `json:"additionalProperties,omitempty"`
	AnyOf      []*schema          `json:"anyOf,omitempty"`
}

func is(types ...string) *schema { return &schema{Type: types} }

// schemas holds those of named types, which may refer to themselves.
type schemas struct {
	byName map[string]*schema
	names  map[reflect.Type]string
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func (all *schemas) of(t reflect.Type) *schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: []string{"string"}, Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return is("number")
	case implements[json.Marshaler](t) || implements[json.Unmarshaler](t):
		return &schema{}
	case implements[encoding.TextMarshaler](t) || implements[encoding.TextUnmarshaler](t) || kind == reflect.String:
		return is("string")
	case kind == reflect.Bool:
		return is("boolean")
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return is("integer")
	case kind == reflect.Float32 || kind == reflect.Float64:
		return is("number")
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &schema{Type: []string{"string", "null"}, Format: "byte"}
	case t.Name() == "":
		return all.composite(t)
	}
	if all.names[t] == "" {
		name := reserve(all.byName, t.String())
		all.names[t] = name
		all.byName[name] = all.composite(t)
	}
	return &schema{Ref: "#/components/schemas/" + all.names[t]}
}

func (all *schemas) composite(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return &schema{AnyOf: []*schema{all.of(t.Elem()), is("null")}}
	case reflect.Slice, reflect.Array:
		return &schema{Type: []string{"array", "null"}, Items: all.of(t.Elem())}
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, Values: all.of(t.Elem())}
	case reflect.Struct:
		object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}}
		all.addFields(object, t, map[reflect.Type]bool{})
		return object
	default:
		return &schema{}
	}
}

// addFields lets a struct's own fields hide those that it embeds.
func (all *schemas) addFields(object *schema, t reflect.Type, seen map[reflect.Type]bool) {
	seen[t] = true
	var embedded []reflect.Type
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch key := cmp.Or(name, f.Name); {
		case f.Tag.Get("json") == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			embedded = append(embedded, inner)
		case !f.IsExported() || object.Properties[key] != nil:
		case strings.Contains(options, "string"):
			object.Properties[key] = is("string")
		default:
			object.Properties[key] = all.of(f.Type)
		}
	}
	for _, inner := range embedded {
		if !seen[inner] {
			all.addFields(object, inner, seen)
		}
	}
}
