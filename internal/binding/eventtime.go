package binding

import (
	"reflect"
	"time"
)

type eventTimer interface{ EventTime() time.Time }

// EventTime returns how to ask an addressable parameter of type t for its event time,
// or nil if neither it nor its payload has the method. A tombstone's is nil.
func EventTime(t reflect.Type) func(reflect.Value) *time.Time {
	if t.Implements(reflect.TypeFor[eventTimer]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[eventTimer]()) {
		return func(v reflect.Value) *time.Time {
			if v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
				v = v.Addr()
			}
			if v.IsNil() {
				return nil
			}
			return new(v.Interface().(eventTimer).EventTime())
		}
	}
	if !isTagged(t) {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.Tag.Get("kafka") != "payload" {
			continue
		}
		if ask := EventTime(f.Type); ask != nil {
			return func(v reflect.Value) *time.Time { return ask(v.FieldByIndex(f.Index)) }
		}
	}
	return nil
}
