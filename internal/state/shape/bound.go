package shape

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Bound returns how to tell, without encoding a V, that it can be and how long its JSON is at most.
// It is nil for a type that refers to other memory or encodes itself.
func Bound[V any]() func(*V) (int, bool) {
	var b bound
	if !b.add(reflect.TypeFor[V](), 0) {
		return nil
	}
	return func(value *V) (int, bool) {
		size := b.fixed
		for _, check := range b.checks {
			// Reflection would take longer than encoding the value.
			more, ok := check.size(unsafe.Add(unsafe.Pointer(value), check.offset))
			if size += more; !ok {
				return 0, false
			}
		}
		return size, true
	}
}

// bound has the bytes that do not depend on the value, and checks for the fields that do.
type bound struct {
	fixed  int
	checks []check
}

type check struct {
	offset uintptr
	size   func(field unsafe.Pointer) (more int, encodes bool)
}

// checkAs is for a field whose underlying type is that of F.
func checkAs[F any](b *bound, offset uintptr, size func(F) (int, bool)) {
	b.checks = append(b.checks, check{offset, func(field unsafe.Pointer) (int, bool) { return size(*(*F)(field)) }})
}

// scalarBytes covers a number or a time, in quotes.
const scalarBytes = 40

func (b *bound) add(t reflect.Type, offset uintptr) (ok bool) {
	p := reflect.PointerTo(t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		checkAs(b, offset, func(t time.Time) (int, bool) { return 0, plainTime(t) })
	case t == reflect.TypeFor[json.Number]():
		checkAs(b, offset, func(n string) (int, bool) { return len(n), plainInteger(n) })
	case p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return false
	case kind == reflect.String:
		// As \u003c, and twice over with the option string.
		checkAs(b, offset, func(s string) (int, bool) { return 7 * len(s), true })
	case kind == reflect.Float32:
		checkAs(b, offset, func(f float32) (int, bool) { return 0, finite(float64(f)) })
	case kind == reflect.Float64:
		checkAs(b, offset, func(f float64) (int, bool) { return 0, finite(f) })
	case kind == reflect.Struct:
		b.fixed += len("{}")
		for f := range t.Fields() {
			if b.fixed += nameBytes(f) + len(`"":,`); !f.IsExported() || !b.add(f.Type, offset+f.Offset) {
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

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// plainInteger reports whether a json.Number is empty, or digits that JSON takes.
func plainInteger(n string) bool {
	return (len(n) < 2 || n[0] != '0') && !strings.ContainsFunc(n, func(r rune) bool { return r < '0' || r > '9' })
}

// nameBytes bounds a field's name in JSON, in which a few characters are escaped.
func nameBytes(f reflect.StructField) int {
	name, _ := json.Marshal(f.Tag.Get("json"))
	return max(len(f.Name), len(name))
}

// plainTime reports whether RFC 3339 is sure to hold a time. It leaves a day's margin for the zone.
func plainTime(t time.Time) bool {
	const day, first, last = 24 * 60 * 60, -62167219200, 253402300799
	_, offset := t.Zone()
	return first+day < t.Unix() && t.Unix() < last-day && -day < offset && offset < day
}
