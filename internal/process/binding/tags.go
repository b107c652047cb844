package binding

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
)

func isTagged(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for _, f := range reflect.VisibleFields(t) {
		if _, ok := f.Tag.Lookup("kafka"); ok {
			return true
		}
	}
	return false
}

// structSetter also returns the type of the payload field, if there is one.
func (c *compiler) structSetter(t reflect.Type) (set setter, payload reflect.Type, err error) {
	type field struct {
		index []int
		set   setter
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		tag, tagged := f.Tag.Lookup("kafka")
		var set setter
		switch {
		case !tagged && f.Anonymous && f.Type.Kind() == reflect.Pointer:
			err = errors.New("embed it by value, not by pointer")
		case !tagged && (!f.IsExported() || f.Anonymous || insideTagged(t, f)):
			continue
		case !tagged:
			err = errors.New(`it has no kafka tag and would stay empty; put the payload's fields in a struct tagged kafka:"payload"`)
		case !f.IsExported():
			err = errors.New("it has a kafka tag, so it must be exported")
		case tag == "payload" && payload != nil:
			err = errors.New("the struct has a payload already")
		default:
			set, err = c.fieldSetter(f.Type, tag)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("field %s of %v: %w", f.Name, t, err)
		}
		if tag == "payload" {
			payload = f.Type
		} else if tag == "timestamp" && needsTimestamp(t) {
			set = checkedTimestamp(set)
		}
		fields = append(fields, field{f.Index, set})
	}
	return func(v reflect.Value, r *record.Record) error {
		for _, f := range fields {
			if err := f.set(v.FieldByIndex(f.index), r); err != nil {
				return err
			}
		}
		return nil
	}, payload, nil
}

// needsTimestamp is false for a parameter that has a time of its own, or takes any record undecoded.
func needsTimestamp(t reflect.Type) bool {
	ask, _ := EventTime(t)
	return ask == nil && PartsOf(t).Payload != bytesType
}

func checkedTimestamp(set setter) setter {
	return func(v reflect.Value, r *record.Record) error {
		if err := clock.CheckUnit("the record's timestamp", r.Timestamp); err != nil {
			return err
		}
		return set(v, r)
	}
}

// insideTagged reports whether f is promoted from an embedded field with a tag.
func insideTagged(t reflect.Type, f reflect.StructField) bool {
	for depth := 1; depth < len(f.Index); depth++ {
		if _, ok := t.FieldByIndex(f.Index[:depth]).Tag.Lookup("kafka"); ok {
			return true
		}
	}
	return false
}

func (c *compiler) fieldSetter(t reflect.Type, tag string) (setter, error) {
	source, option, _ := strings.Cut(tag, ",")
	source, option = strings.TrimSpace(source), strings.TrimSpace(option)
	if option == "" || option == "required" {
		if name, ok := strings.CutPrefix(source, "header="); ok && name != "" {
			return headerSetter(t, name, option != "")
		}
		if source == "key" {
			return c.keySetter(t, option != "")
		}
	}
	switch tag {
	case "payload":
		return c.payloadSetter(t)
	case "headers":
		if t == reflect.TypeFor[map[string]string]() {
			return exactly(t, headerMap)
		}
		return exactly(t, cloneHeaders)
	case "topic":
		return exactly(t, func(r *record.Record) string { return r.Topic })
	case "partition":
		if t == reflect.TypeFor[int]() {
			return exactly(t, func(r *record.Record) int { return int(r.Partition) })
		}
		return exactly(t, func(r *record.Record) int32 { return r.Partition })
	case "offset":
		return exactly(t, func(r *record.Record) int64 { return r.Offset })
	case "timestamp":
		return exactly(t, func(r *record.Record) time.Time { return r.Timestamp })
	}
	return nil, fmt.Errorf("unknown tag kafka:%q; use payload, key[,required], header=NAME[,required], headers, topic, partition, offset or timestamp", tag)
}

func exactly[T any](t reflect.Type, get func(*record.Record) T) (setter, error) {
	if want := reflect.TypeFor[T](); t != want {
		return nil, fmt.Errorf("its type must be %s, not %v", strings.ReplaceAll(want.String(), "record.", "listener."), t)
	}
	return func(v reflect.Value, r *record.Record) error {
		*v.Addr().Interface().(*T) = get(r)
		return nil
	}, nil
}

// cloneHeaders copies, so that a handler cannot spoil a retry or a dead letter.
func cloneHeaders(r *record.Record) []record.Header {
	headers := make([]record.Header, len(r.Headers))
	for i, h := range r.Headers {
		headers[i] = record.Header{Name: h.Name, Value: bytes.Clone(h.Value)}
	}
	return headers
}

func headerMap(r *record.Record) map[string]string {
	headers := make(map[string]string, len(r.Headers))
	for _, h := range r.Headers {
		if h.Value == nil {
			delete(headers, h.Name)
		} else if bytes.HasPrefix(h.Value, []byte(`"`)) {
			headers[h.Name] = string(r.HeaderText(h.Name))
		} else {
			headers[h.Name] = string(h.Value)
		}
	}
	return headers
}
