package binding

import (
	"fmt"
	"reflect"
	"time"
)

type eventTimer interface{ EventTime() time.Time }

// EventTime returns how to ask an addressable parameter of type t for its event time,
// or nil if neither it nor its payload has the method. A tombstone's is nil.
func EventTime(t reflect.Type) (func(reflect.Value) *time.Time, error) {
	receiver := t
	if t.Kind() != reflect.Pointer {
		receiver = reflect.PointerTo(t)
	}
	if _, named := receiver.MethodByName("EventTime"); named && !receiver.Implements(reflect.TypeFor[eventTimer]()) {
		return nil, fmt.Errorf("the method EventTime of %v must take nothing and return only a time.Time", t)
	} else if named {
		return askEventTime, nil
	}
	if !isTagged(t) {
		return nil, nil
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.Tag.Get("kafka") != "payload" {
			continue
		}
		ask, err := EventTime(f.Type)
		if ask == nil {
			return nil, err
		}
		return func(v reflect.Value) *time.Time { return ask(v.FieldByIndex(f.Index)) }, nil
	}
	return nil, nil
}

func askEventTime(v reflect.Value) *time.Time {
	if v.Kind() != reflect.Pointer {
		v = v.Addr()
	}
	if v.IsNil() {
		return nil
	}
	return new(v.Interface().(eventTimer).EventTime())
}
