package binding

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// textSetter binds a key or a header. A missing or null one leaves the zero
// value, unless it is required.
func textSetter(t reflect.Type, what string, required bool, get func(*record.Record) []byte) (setter, error) {
	parse, err := textParser(t)
	if err != nil {
		return nil, err
	}
	return func(v reflect.Value, r *record.Record) error {
		text := get(r)
		if text == nil {
			if required {
				return fmt.Errorf("the required %s is missing", what)
			}
			return nil
		}
		if err := parse(v, text); err != nil {
			return fmt.Errorf("the %s is not a valid %v: %w", what, t, err)
		}
		return nil
	}, nil
}

// textParser returns a function that sets an addressable t from its text form.
func textParser(t reflect.Type) (func(v reflect.Value, text []byte) error, error) {
	zero := reflect.Zero(t)
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return func(v reflect.Value, text []byte) error {
			return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
		}, nil
	case t.Kind() == reflect.Pointer:
		parse, err := textParser(t.Elem())
		return func(v reflect.Value, text []byte) error {
			v.Set(reflect.New(t.Elem()))
			return parse(v.Elem(), text)
		}, err
	case t == bytesType:
		return func(v reflect.Value, text []byte) error { v.SetBytes(bytes.Clone(text)); return nil }, nil
	case t.Kind() == reflect.String:
		return parser(func(s string) (string, error) { return s, nil }, reflect.Value.SetString), nil
	case t.Kind() == reflect.Bool:
		return parser(strconv.ParseBool, reflect.Value.SetBool), nil
	case t == reflect.TypeFor[time.Duration]():
		return parser(time.ParseDuration, func(v reflect.Value, d time.Duration) { v.SetInt(int64(d)) }), nil
	case zero.CanInt():
		return parser(func(s string) (int64, error) { return strconv.ParseInt(s, 10, t.Bits()) }, reflect.Value.SetInt), nil
	case zero.CanUint():
		return parser(func(s string) (uint64, error) { return strconv.ParseUint(s, 10, t.Bits()) }, reflect.Value.SetUint), nil
	case zero.CanFloat():
		return parser(func(s string) (float64, error) { return strconv.ParseFloat(s, t.Bits()) }, reflect.Value.SetFloat), nil
	}
	return nil, fmt.Errorf("%v cannot be read from text; use a string, []byte, number, bool or encoding.TextUnmarshaler", t)
}

func parser[T any](parse func(string) (T, error), set func(reflect.Value, T)) func(reflect.Value, []byte) error {
	return func(v reflect.Value, text []byte) error {
		parsed, err := parse(string(text))
		set(v, parsed)
		return err
	}
}
