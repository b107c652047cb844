package binding

import (
	"cmp"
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
		return r.HeaderText(name)
	})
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
