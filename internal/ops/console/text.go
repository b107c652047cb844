package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/failure"
)

// printable returns about limit bytes of a record, with escapes for all that would not show.
func printable(data []byte, limit int) string {
	if data == nil {
		return "(null)"
	}
	var text strings.Builder
	for len(data) > 0 && text.Len() < limit {
		switch r, size := utf8.DecodeRune(data); {
		case r == '\n' || r == '\t' || unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1):
			text.WriteRune(r)
			data = data[size:]
		default:
			text.WriteString(strings.Trim(strconv.QuoteToASCII(string(data[:size])), `"`))
			data = data[size:]
		}
	}
	if len(data) > 0 {
		text.WriteString("…")
	}
	return text.String()
}

// decoder reads dead letters' values as their handlers would.
type decoder struct {
	router *plan.Router
	limit  int
	// outage spares the later letters a wait for a registry that is down.
	outage error
}

// decode falls back on the value's bytes, and then says why.
func (d *decoder) decode(l letters.Letter) (value, undecoded string) {
	data, err := l.Record.Value, d.outage
	if err == nil && data != nil {
		var decoded []byte
		if decoded, err = d.routed(l); decoded != nil {
			data = decoded
		}
	}
	if err != nil {
		if undecoded = printable([]byte(err.Error()), d.limit); failure.Of(err).Kind == failure.Unavailable {
			d.outage = err
		}
	}
	return printable(data, d.limit), undecoded
}

// routed returns nil for a value that has no format but the default, whose bytes say more than any Go value.
func (d *decoder) routed(l letters.Letter) (_ []byte, err error) {
	defer catchPanic(&err)
	original := *l.Record
	original.Topic = cmp.Or(l.Failure.Topic, original.Topic)
	h, err := d.router.Of(original.Topic).Route(&original)
	if h == nil || h.Payload == nil || h.Formats.Value == nil {
		return nil, err
	}
	return asJSON(h.Formats.Value, h.Payload, codec.Place{Topic: original.Topic, Headers: original.Headers}, original.Value)
}

// catchPanic is for a record that makes its format or its routing panic, as a dead letter may.
func catchPanic(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("decoding panicked: %v", v)
	}
}

// asJSON decodes a value into that type, and writes it again.
func asJSON(format codec.Format, payload reflect.Type, at codec.Place, value []byte) (_ []byte, err error) {
	defer catchPanic(&err)
	if payload.Kind() == reflect.Pointer {
		payload = payload.Elem()
	}
	target := reflect.New(payload).Interface()
	if err := format.Decode(at, value, target); err != nil {
		return nil, err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(target); err != nil {
		return nil, err
	}
	return []byte(strings.TrimSpace(text.String())), nil
}
