package binding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/text"
	"github.com/headwater/headwater/internal/record"
)

// keySetter reads the key as text, unless it has a format.
func (c *compiler) keySetter(t reflect.Type, required bool) (setter, error) {
	key := func(r *record.Record) []byte { return r.Key }
	format, err := c.open(c.formats.Key, t)
	if format == nil || err != nil {
		set, textErr := textSetter(t, "key", required, key)
		return set, cmp.Or(err, textErr)
	}
	c.opened.Key = format
	return optional(t, "key", required, key, func(v reflect.Value, r *record.Record, data []byte) error {
		return format.Decode(codec.Place{Topic: r.Topic, Key: true, Headers: r.Headers}, data, target(v))
	}), nil
}

func headerSetter(t reflect.Type, name string, required bool) (setter, error) {
	return textSetter(t, "header "+name, required, func(r *record.Record) []byte {
		if t == bytesType {
			return r.Header(name)
		}
		return unmapped(r, name)
	})
}

// springTypes lists the headers that Spring's mapper wrote, with their classes.
const springTypes = "spring_json_header_types"

// unmapped returns a header's text. Spring writes a UUID, an Instant and the
// like as a JSON string, and reads any listed header in quotes as one.
func unmapped(r *record.Record, name string) []byte {
	value := r.Header(name)
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	var classes map[string]string
	var unquoted string
	if json.Unmarshal(r.Header(springTypes), &classes) != nil || classes[name] == "" || json.Unmarshal(value, &unquoted) != nil {
		return value
	}
	return append([]byte{}, unquoted...)
}

func textSetter(t reflect.Type, what string, required bool, get func(*record.Record) []byte) (setter, error) {
	parse, err := text.Parser(t)
	return optional(t, what, required, get, func(v reflect.Value, _ *record.Record, data []byte) error { return parse(v, data) }), err
}

// optional binds a key or a header. A missing or null one leaves the zero value,
// unless it is required.
func optional(t reflect.Type, what string, required bool, get func(*record.Record) []byte, parse func(reflect.Value, *record.Record, []byte) error) setter {
	return func(v reflect.Value, r *record.Record) error {
		data := get(r)
		if data == nil {
			if required {
				return fmt.Errorf("the required %s is missing", what)
			}
			return nil
		}
		if err := parse(v, r, data); err != nil {
			return fmt.Errorf("the %s is not a valid %v: %w", what, t, err)
		}
		return nil
	}
}
