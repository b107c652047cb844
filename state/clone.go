package state

import (
	"reflect"
	"slices"
	"time"

	"github.com/goccy/go-json"
)

// cloner returns how to make a V that shares nothing with another, which is much quicker than
// decoding it again. It returns nil where V hides something that could be shared.
func cloner[V any]() func(V) V {
	t := reflect.TypeFor[V]()
	switch {
	case flat(t):
		return func(v V) V { return v }
	case !reachable(t, map[reflect.Type]bool{}):
		return nil
	}
	unshare := unsharer(t, map[reflect.Type]*func(reflect.Value){})
	return func(v V) V {
		unshare(reflect.ValueOf(&v).Elem())
		return v
	}
}

// flat reports whether an assignment copies all of a value that can be changed.
func flat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return flat(t.Elem())
	case reflect.Struct:
		return t.ConvertibleTo(reflect.TypeFor[time.Time]()) ||
			!slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !flat(f.Type) })
	}
	return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
}

// reachable reports whether all that a value refers to can be set, and is without a cycle
// once the value has been encoded.
func reachable(t reflect.Type, seen map[reflect.Type]bool) bool {
	if flat(t) || seen[t] {
		return true
	} else if seen[t] = true; reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) && t.Kind() == reflect.Struct {
		return false
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return reachable(t.Elem(), seen)
	case reflect.Map:
		return flat(t.Key()) && reachable(t.Elem(), seen)
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return !flat(f.Type) && (!f.IsExported() || f.Tag.Get("json") == "-" || !reachable(f.Type, seen))
		})
	}
	return false
}

// unsharer returns how to replace all that an addressable value refers to by copies.
func unsharer(t reflect.Type, made map[reflect.Type]*func(reflect.Value)) (unshare func(reflect.Value)) {
	if flat(t) {
		return func(reflect.Value) {}
	} else if later := made[t]; later != nil {
		return func(v reflect.Value) { (*later)(v) }
	}
	made[t] = &unshare
	if t.Kind() == reflect.Struct {
		var fields []func(reflect.Value)
		for f := range t.Fields() {
			if inner := unsharer(f.Type, made); !flat(f.Type) {
				fields = append(fields, func(v reflect.Value) { inner(v.Field(f.Index[0])) })
			}
		}
		return func(v reflect.Value) {
			for _, field := range fields {
				field(v)
			}
		}
	}
	elem, deep := unsharer(t.Elem(), made), !flat(t.Elem())
	copied := func(v reflect.Value) reflect.Value {
		p := reflect.New(t.Elem())
		p.Elem().Set(v)
		elem(p.Elem())
		return p
	}
	return func(v reflect.Value) {
		switch kind := t.Kind(); {
		case kind != reflect.Array && v.IsNil():
		case kind == reflect.Pointer:
			v.Set(copied(v.Elem()))
		case kind == reflect.Map:
			m := reflect.MakeMapWithSize(t, v.Len())
			for key, value := range v.Seq2() {
				m.SetMapIndex(key, copied(value).Elem())
			}
			v.Set(m)
		default:
			if kind == reflect.Slice {
				// With no room left, growing moves the elements.
				v.SetCap(v.Len())
				v.Grow(min(1, v.Len()))
			}
			for i := 0; deep && i < v.Len(); i++ {
				elem(v.Index(i))
			}
		}
	}
}
