// Package text converts single values to and from their text form.
//
// It imports only the standard library.
package text

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

var bytesType = reflect.TypeFor[[]byte]()

// WithoutBOM drops the UTF-8 byte order mark with which .NET and some editors start a text.
func WithoutBOM(data []byte) []byte {
	if len(data) >= 3 && string(data[:3]) == "\ufeff" {
		return data[3:]
	}
	return data
}

// Format is the inverse of [Parser].
func Format(value any) ([]byte, error) {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, fmt.Errorf("a nil %T has no text", value)
	}
	if _, err := Parser(v.Type()); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case encoding.TextMarshaler:
		return value.MarshalText()
	case []byte:
		return append([]byte{}, value...), nil
	case time.Duration:
		return []byte(value.String()), nil
	}
	// By kind, because a String method need not give what Parser reads.
	switch {
	case v.Kind() == reflect.Pointer:
		return Format(v.Elem().Interface())
	case v.Kind() == reflect.String:
		return append([]byte{}, v.String()...), nil
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(nil, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(nil, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(nil, v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.AppendFloat(nil, v.Float(), 'g', -1, v.Type().Bits()), nil
	}
	return nil, fmt.Errorf("%T has no MarshalText method", value)
}

// Parser returns a function that sets an addressable t from its text form.
func Parser(t reflect.Type) (func(v reflect.Value, text []byte) error, error) {
	zero := reflect.Zero(t)
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return func(v reflect.Value, text []byte) error {
			return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
		}, nil
	case t.Kind() == reflect.Pointer:
		parse, err := Parser(t.Elem())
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
