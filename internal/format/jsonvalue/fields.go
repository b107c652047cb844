package jsonvalue

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/headwater/headwater/internal/format/jsonobject"
)

// Field is one of a struct's that JSON can fill.
type Field struct {
	reflect.StructField
	// Member is its name in JSON, and Optional is set by omitempty or omitzero.
	Member   string
	Optional bool
}

// DecodesItself reports whether a type has a method that reads JSON or text.
func DecodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

var knownFields sync.Map

// Fields returns those of a struct that does not decode itself, with the ones of embedded structs last.
func Fields(t reflect.Type) []Field {
	if t.Kind() != reflect.Struct {
		return nil
	}
	known, ok := knownFields.Load(t)
	if !ok {
		var fields []Field
		if !DecodesItself(t) {
			fields = collect(t, nil, map[reflect.Type]bool{t: true})
			slices.SortStableFunc(fields, func(a, b Field) int { return len(a.Index) - len(b.Index) })
		}
		var visible []Field
		for _, f := range fields {
			if !slices.ContainsFunc(visible, func(outer Field) bool { return outer.Member == f.Member }) {
				visible = append(visible, f)
			}
		}
		known, _ = knownFields.LoadOrStore(t, visible)
	}
	return known.([]Field)
}

func collect(t reflect.Type, index []int, seen map[reflect.Type]bool) (fields []Field) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		f.Index = slices.Concat(index, f.Index)
		switch inner := indirect(f.Type); {
		case f.Tag.Get("json") == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			if !seen[inner] {
				seen[inner] = true
				fields = append(fields, collect(inner, f.Index, seen)...)
			}
		case f.IsExported() || f.Anonymous && inner.Kind() == reflect.Struct:
			fields = append(fields, Field{f, cmp.Or(name, f.Name), strings.Contains(options, "omit")})
		}
	}
	return fields
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// FieldFor returns the field that a member of that name fills.
func FieldFor(fields []Field, name string) (_ Field, found bool) {
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Member == name })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Member, name) })
	}
	if i < 0 {
		return Field{}, false
	}
	return fields[i], true
}

type member struct {
	name  string
	value []byte
}

// membersOf returns none for what is no object.
func membersOf(data []byte) (all []member) {
	_ = jsonobject.Members(data, func(name, value []byte) { all = append(all, member{string(name), value}) })
	return all
}

// checkFills refuses an object that has members, none of which has a field in t. A member that
// has a struct for its field counts only if it passes the same check.
func checkFills(data []byte, t reflect.Type) error {
	fields, members := Fields(t), membersOf(data)
	if len(fields) == 0 || len(members) == 0 {
		return nil
	}
	var inner error
	for _, m := range members {
		if f, found := FieldFor(fields, m.name); found {
			err := checkFills(m.value, f.Type)
			if err == nil {
				return nil
			}
			inner = fmt.Errorf("in %q: %w", m.name, err)
		}
	}
	if inner != nil {
		return inner
	}
	return fmt.Errorf("no member of the object has a field; %s", likelyCause(members, fields))
}

// Squashed is a name without what conventions for spelling it differ in.
func Squashed(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
}

func likelyCause(members []member, fields []Field) string {
	if cause := connectCause(members); cause != "" {
		return cause
	}
	var names, wanted []string
	for _, m := range members[:min(len(members), 100)] {
		if i := slices.IndexFunc(fields, func(f Field) bool { return Squashed(f.Member) == Squashed(m.name) }); i >= 0 {
			return fmt.Sprintf("%.60q is spelled %q in the struct, so correct its json tags", m.name, fields[i].Member)
		}
		if slices.ContainsFunc(membersOf(m.value), func(inner member) bool { _, found := FieldFor(fields, inner.name); return found }) {
			return fmt.Sprintf("the fields are inside %.60q, so declare a struct for what is around them", m.name)
		}
		names = append(names, m.name)
	}
	for _, f := range fields {
		wanted = append(wanted, f.Member)
	}
	return fmt.Sprintf("it has %.60q, and the struct has %q", names[:min(len(names), 8)], wanted[:min(len(wanted), 8)])
}

func connectCause(members []member) string {
	has := func(name string) bool {
		return slices.ContainsFunc(members, func(m member) bool { return m.name == name })
	}
	switch {
	case len(members) == 2 && has("schema") && has("payload"):
		return "it is in Kafka Connect's wrapper of schema and payload, so read it with connect.Format"
	case has("op") && has("source") && (has("before") || has("after")):
		return "it is a change event of Debezium, so read it with connect.Format"
	}
	return ""
}

// CheckWhole refuses an object with a member for which a struct has no field.
func CheckWhole(data []byte, t reflect.Type) error {
	fields := Fields(indirect(t))
	if len(fields) == 0 {
		return nil
	}
	for _, m := range membersOf(data) {
		f, found := FieldFor(fields, m.name)
		if !found {
			return fmt.Errorf("%v has no field for %.60q", indirect(t), m.name)
		} else if err := CheckWhole(m.value, f.Type); err != nil {
			return err
		}
	}
	return nil
}
