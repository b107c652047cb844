package shape

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"time"
)

// Bound returns how to tell, without encoding a V, that it can be and how long its JSON is at most.
// It is nil for a type that refers to other memory or encodes itself.
func Bound[V any]() func(*V) (int, bool) {
	var b bound
	if !b.add(reflect.TypeFor[V](), nil) {
		return nil
	} else if len(b.checks) == 0 {
		return func(*V) (int, bool) { return b.fixed, true }
	}
	return func(value *V) (int, bool) {
		whole, size := reflect.ValueOf(value).Elem(), b.fixed
		for _, path := range b.checks {
			v := whole
			for _, i := range path {
				v = v.Field(i)
			}
			switch v.Kind() {
			case reflect.String:
				// As \u003c, and twice over with the option string.
				size += 7 * v.Len()
			case reflect.Struct:
				if !plainTime(v.Addr().Interface().(*time.Time)) {
					return 0, false
				}
			default:
				if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
					return 0, false
				}
			}
		}
		return size, true
	}
}

// bound has the bytes that do not depend on the value, and the paths of the strings, floats and times.
type bound struct {
	fixed  int
	checks [][]int
}

// scalarBytes covers a number or a time, in quotes.
const scalarBytes = 40

func (b *bound) add(t reflect.Type, path []int) (ok bool) {
	p := reflect.PointerTo(t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		b.checks = append(b.checks, path)
	case p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || t == reflect.TypeFor[json.Number]():
		return false
	case kind == reflect.String || kind == reflect.Float32 || kind == reflect.Float64:
		b.checks = append(b.checks, path)
	case kind == reflect.Struct:
		b.fixed += len("{}")
		for f := range t.Fields() {
			if b.fixed += nameBytes(f) + len(`"":,`); !f.IsExported() || !b.add(f.Type, append(path[:len(path):len(path)], f.Index[0])) {
				return false
			}
		}
		return true
	case kind > reflect.Uintptr:
		return false
	}
	b.fixed += scalarBytes
	return true
}

// nameBytes bounds a field's name in JSON, in which a few characters are escaped.
func nameBytes(f reflect.StructField) int {
	name, _ := json.Marshal(f.Tag.Get("json"))
	return max(len(f.Name), len(name))
}

// plainTime reports whether RFC 3339 is sure to hold a time. It leaves a day's margin for the zone.
func plainTime(t *time.Time) bool {
	const day, first, last = 24 * 60 * 60, -62167219200, 253402300799
	_, offset := t.Zone()
	return first+day < t.Unix() && t.Unix() < last-day && -day < offset && offset < day
}
