package state

import (
	"reflect"
	"slices"
	"time"

	"github.com/goccy/go-json"
)

// unsharerOf returns how to make a copy of a V share nothing with the original, which is much quicker
// than decoding it again. That fails for a value with a reference in a field that JSON does not reach.
func unsharerOf[V any]() func(*V) (ok bool) {
	t := reflect.TypeFor[V]()
	if flat(t) {
		return nil
	}
	unshare := unsharers{}.of(t)
	return func(v *V) bool { return unshare(reflect.ValueOf(v).Elem()) }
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

// unsharer replaces all that an addressable value refers to by copies, and reports whether it could.
type unsharer func(reflect.Value) bool

// unsharers are those of the types seen so far, of which some may contain themselves.
type unsharers map[reflect.Type]*unsharer

func (made unsharers) of(t reflect.Type) (unshare unsharer) {
	switch kind := t.Kind(); {
	case flat(t):
		return func(reflect.Value) bool { return true }
	case made[t] != nil:
		later := made[t]
		return func(v reflect.Value) bool { return (*later)(v) }
	case kind == reflect.Struct:
		made[t] = &unshare
		return made.ofStruct(t)
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map && flat(t.Key()):
		made[t] = &unshare
		return made.ofContainer(t)
	}
	return reflect.Value.IsZero
}

func (made unsharers) ofStruct(t reflect.Type) unsharer {
	var indexes []int
	var fields []unsharer
	// What encodes itself may leave out a field that leads back to it.
	encodesItself := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]())
	for f := range t.Fields() {
		if flat(f.Type) {
			continue
		}
		unshare := reflect.Value.IsZero
		if f.IsExported() && f.Tag.Get("json") != "-" && !encodesItself {
			unshare = made.of(f.Type)
		}
		indexes, fields = append(indexes, f.Index[0]), append(fields, unshare)
	}
	return func(v reflect.Value) bool {
		for i, unshare := range fields {
			if !unshare(v.Field(indexes[i])) {
				return false
			}
		}
		return true
	}
}

func (made unsharers) ofContainer(t reflect.Type) unsharer {
	elem, deep := made.of(t.Elem()), !flat(t.Elem())
	return func(v reflect.Value) (ok bool) {
		ok = true
		copied := func(v reflect.Value) reflect.Value {
			p := reflect.New(t.Elem())
			p.Elem().Set(v)
			ok = ok && elem(p.Elem())
			return p
		}
		switch kind := t.Kind(); {
		case kind != reflect.Array && v.IsNil():
		case kind == reflect.Pointer:
			v.Set(copied(v.Elem()))
		case kind == reflect.Map:
			m := reflect.MakeMapWithSize(t, v.Len())
			for entry := v.MapRange(); entry.Next(); {
				m.SetMapIndex(entry.Key(), copied(entry.Value()).Elem())
			}
			v.Set(m)
		default:
			if kind == reflect.Slice {
				// With no room left, growing moves the elements.
				v.SetCap(v.Len())
				v.Grow(min(1, v.Len()))
			}
			for i := 0; deep && ok && i < v.Len(); i++ {
				ok = elem(v.Index(i))
			}
		}
		return ok
	}
}
