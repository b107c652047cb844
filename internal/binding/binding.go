package binding

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/record"
)

// setter fills an addressable value from a record.
type setter func(reflect.Value, *record.Record) error

// Binder makes values of type P from records.
type Binder[P any] struct {
	set setter
	// TakesTombstones is false when P has a payload that cannot be nil.
	TakesTombstones bool
}

// Compile inspects P: a struct with kafka tags, or else the payload itself.
func Compile[P any]() (Binder[P], error) {
	t := reflect.TypeFor[P]()
	if t.Kind() == reflect.Pointer && isTagged(t.Elem()) {
		return Binder[P]{}, fmt.Errorf("take %v by value, not by pointer", t.Elem())
	}
	if !isTagged(t) {
		set, err := payloadSetter(t)
		return Binder[P]{set, nullable(t)}, err
	}
	set, payload, err := structSetter(t)
	return Binder[P]{validated(t, set), payload == nil || nullable(payload)}, err
}

// Bind decodes and validates.
func (b Binder[P]) Bind(r *record.Record) (P, error) {
	var p P
	err := b.set(reflect.ValueOf(&p).Elem(), r)
	return p, err
}

var bytesType = reflect.TypeFor[[]byte]()

func nullable(t reflect.Type) bool { return t.Kind() == reflect.Pointer || t == bytesType }

func payloadSetter(t reflect.Type) (setter, error) {
	switch k := t.Kind(); {
	case k == reflect.Chan, k == reflect.Func, k == reflect.Complex64, k == reflect.Complex128,
		k == reflect.Interface && t.NumMethod() > 0:
		return nil, fmt.Errorf("a payload cannot be decoded into %v", t)
	}
	decode := validated(t, func(v reflect.Value, r *record.Record) error {
		if v.Kind() == reflect.Pointer {
			v.Set(reflect.New(t.Elem()))
		} else {
			v = v.Addr()
		}
		if err := codec.Decode(r.Value, v.Interface()); err != nil {
			return fmt.Errorf("decoding %v: %w", t, err)
		}
		return nil
	})
	mayBeNil := nullable(t)
	return func(v reflect.Value, r *record.Record) error {
		switch {
		case r.Value != nil:
			return decode(v, r)
		case mayBeNil:
			return nil
		default:
			return errTombstone
		}
	}, nil
}

var errTombstone = errors.New("the value is null (a tombstone); to handle those, take the payload by pointer or add listener.OnTombstone")

type validator interface{ Validate() error }

// validated follows set with t's Validate method, if it has one.
func validated(t reflect.Type, set setter) setter {
	receiver := t
	if t.Kind() != reflect.Pointer {
		receiver = reflect.PointerTo(t)
	}
	if !receiver.Implements(reflect.TypeFor[validator]()) {
		return set
	}
	return func(v reflect.Value, r *record.Record) error {
		if err := set(v, r); err != nil {
			return err
		}
		if v.Kind() != reflect.Pointer {
			v = v.Addr()
		}
		if err := v.Interface().(validator).Validate(); err != nil {
			return fmt.Errorf("invalid %v: %w", t, err)
		}
		return nil
	}
}
