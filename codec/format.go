package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/format/text"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Format is a way to write values as bytes. Give one to listener.Format or
// listener.KeyFormat. It must be safe for concurrent use.
//
// An error dead-letters the record being handled, unless it is [Unavailable].
type Format interface {
	// Encode returns bytes that the caller may keep.
	Encode(at Place, value any) ([]byte, error)
	// Decode fills what target points to. It must not change or keep data.
	Decode(at Place, data []byte, target any) error
}

// Place says where the bytes are.
type Place struct {
	// Topic is the topic's full name in Kafka.
	Topic string
	// Key is set for a record's key, and not for its value.
	Key bool
	// Headers are those of the record being decoded, as listener.Header.
	Headers []record.Header
}

// Unavailable marks a format's error as no fault of the record, such as an outage
// of a schema registry. The record is retried until that passes, and uses up no
// attempts.
func Unavailable(err error) error { return failure.New(failure.Unavailable, err) }

// The formats that need no schema.
var (
	// Default is [Encode] and [Decode].
	Default Format = defaultFormat{}
	// JSON is JSON for every type, so a string is in quotes. Keys are escaped as Java escapes them,
	// but characters beyond U+FFFF stay UTF-8, which some versions of Jackson escape.
	JSON Format = jsonFormat{}
	// Text is the text of a string, number, bool or encoding.TextMarshaler.
	Text Format = textFormat{}
	// BigEndian is a number of fixed size, as the serializers of Java's Short,
	// Integer, Long, Float and Double write an int16, int32, int64, float32 and
	// float64.
	BigEndian Format = bigEndian{}
)

type defaultFormat struct{}

func (defaultFormat) Encode(at Place, value any) ([]byte, error) {
	switch value.(type) {
	case []byte, string:
		return Encode(value)
	}
	return jsonFormat{}.Encode(at, value)
}

func (defaultFormat) Decode(_ Place, data []byte, target any) error { return Decode(data, target) }

type jsonFormat struct{}

func (jsonFormat) Encode(at Place, value any) ([]byte, error) {
	if at.Key {
		return jsonvalue.MarshalKey(value)
	}
	return json.Marshal(value)
}

func (jsonFormat) Decode(_ Place, data []byte, target any) error { return decodeJSON(data, target) }

type textFormat struct{}

func (textFormat) Encode(_ Place, value any) ([]byte, error) { return text.Format(value) }

func (textFormat) Decode(_ Place, data []byte, target any) error {
	v := reflect.ValueOf(target).Elem()
	parse, err := text.Parser(v.Type())
	if err != nil {
		return err
	}
	return parse(v, data)
}

type bigEndian struct{}

func (bigEndian) Encode(_ Place, value any) ([]byte, error) {
	if v := reflect.Indirect(reflect.ValueOf(value)); !v.IsValid() || binary.Size(value) < 0 {
		return nil, fmt.Errorf("this %T is not a number of fixed size, such as an int64", value)
	}
	return binary.Append(nil, binary.BigEndian, value)
}

func (bigEndian) Decode(_ Place, data []byte, target any) error {
	if size := binary.Size(target); size >= 0 && size != len(data) {
		return fmt.Errorf("%d bytes where %d are needed", len(data), size)
	}
	_, err := binary.Decode(data, binary.BigEndian, target)
	return err
}
