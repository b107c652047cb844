// Package codec is how Headwater turns a record's value or key into a Go value
// and back. By default that is []byte as it is, string as text, and every other
// type as JSON. A [Format] chooses otherwise; those for Avro and Protobuf are in
// sub-packages, so that only their users link them.
//
// Listeners and outputs use it by themselves. Call [Encode] and [Decode] to read
// or write the same bytes elsewhere, for instance in a fallback handler.
package codec

import (
	"bytes"
	"reflect"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/format/jsonvalue"
)

// Encode returns the bytes that stand for v in a record. They are never nil,
// so they are never a tombstone.
func Encode[T any](v T) ([]byte, error) {
	switch v := any(v).(type) {
	case []byte:
		return append([]byte{}, v...), nil
	case string:
		return append([]byte{}, v...), nil
	default:
		return json.Marshal(v)
	}
}

// Decode reads a record's value into what target points to. The result shares
// no memory with data.
//
// JSON may start with a byte order mark. JSON null is an error, and so is an object none of whose
// members has a field in the struct: both would otherwise pass for a zero value. In an interface, a
// number is a json.Number if a float64 would change it.
//
// An empty object is the zero value, and a struct without fields takes any object. Otherwise the
// rules are those of encoding/json, though the faster github.com/goccy/go-json does the work, so
// errors have other texts.
func Decode(data []byte, target any) error {
	switch target := target.(type) {
	case *[]byte:
		*target = bytes.Clone(data)
		return nil
	case *string:
		*target = string(data)
		return nil
	}
	return decodeJSON(data, target)
}

func decodeJSON(data []byte, target any) error {
	return jsonvalue.For(reflect.TypeOf(target)).Decode(data, target)
}
