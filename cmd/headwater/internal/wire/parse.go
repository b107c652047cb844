package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/clock"
)

// Encoded says which parts of a record will be encoded with a schema. For those, the
// fields key_json and value_json come before the bytes.
type Encoded struct {
	Key, Value bool
	// Now ignores the timestamps.
	Now bool
}

// ParseJSON fills r from a line of JSON. What r holds already are defaults.
func (e Encoded) ParseJSON(line []byte, r *kgo.Record) error {
	if !utf8.Valid(line) {
		return errors.New("not UTF-8: save the file as UTF-8, and put binary data in value_base64")
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return fmt.Errorf("want one JSON object on each line: %w", err)
	}
	// A record's place is Kafka's to choose; it is accepted for the sake of tail's output.
	fields, err := object(line, "key", "key_base64", "value", "value_base64", "headers", "topic", "partition", "offset", "timestamp",
		"key_json", "value_json", "value_type", "value_error")
	if err != nil {
		return fmt.Errorf(`%w; a line looks like {"key":"k1","headers":{"event-type":"x"},"value":{...}}`, err)
	}
	if given, err := fields.part("value", e.Value, &r.Value); err != nil {
		return err
	} else if !given {
		return errors.New(`"value" is missing; for a tombstone write "value":null`)
	}
	if _, err := fields.part("key", e.Key, &r.Key); err != nil {
		return err
	}
	if stamp := text(fields["timestamp"]); stamp != nil && !e.Now {
		if r.Timestamp, err = parseTimestamp(string(stamp)); err != nil {
			return fmt.Errorf("%w; correct it, or pass --now", err)
		}
	}
	headers, err := parseHeaders(fields["headers"])
	if err != nil {
		return fmt.Errorf(`"headers": %w`, err)
	}
	defaults := slices.DeleteFunc(slices.Clone(r.Headers), func(d kgo.RecordHeader) bool {
		return slices.ContainsFunc(headers, func(h kgo.RecordHeader) bool { return h.Key == d.Key })
	})
	r.Headers = append(defaults, headers...)
	return nil
}

// parseTimestamp returns the zero time for the start of 1970, which tail prints for a record that has none.
func parseTimestamp(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if millis, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
		t = time.UnixMilli(millis)
	} else if err != nil {
		return t, fmt.Errorf(`the timestamp %.40q is neither like "2026-03-01T12:30:45Z" nor a count of milliseconds`, text)
	}
	if t.UnixMilli() == 0 {
		return time.Time{}, nil
	}
	return t, clock.CheckTimestamp("the timestamp", t)
}

func parseHeaders(raw json.RawMessage) (headers []kgo.RecordHeader, err error) {
	var list []json.RawMessage
	if raw == nil {
		return nil, nil
	} else if json.Unmarshal(raw, &list) != nil {
		err = members(raw, func(name string, value json.RawMessage) error {
			headers = append(headers, kgo.RecordHeader{Key: name, Value: text(value)})
			return nil
		})
		return headers, err
	}
	for _, item := range list {
		fields, err := object(item, "name", "value", "value_base64")
		if err != nil {
			return nil, err
		}
		name := text(fields["name"])
		if name == nil {
			return nil, errors.New(`"name" is missing`)
		}
		value, err := fields.bytes("value")
		if err != nil {
			return nil, err
		}
		headers = append(headers, kgo.RecordHeader{Key: string(name), Value: value})
	}
	return headers, nil
}

type fields map[string]json.RawMessage

// object refuses unknown and repeated fields, where a guess would send the wrong record.
func object(raw json.RawMessage, known ...string) (fields, error) {
	f := fields{}
	return f, members(raw, func(name string, value json.RawMessage) error {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown field %.40q", name)
		}
		if f[name] != nil {
			return fmt.Errorf("field %q appears twice", name)
		}
		f[name] = value
		return nil
	})
}

// members visits those of an object in order, which a map would lose.
func members(raw json.RawMessage, visit func(name string, value json.RawMessage) error) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return errors.New("not a JSON object")
	}
	for decoder.More() {
		token, err := decoder.Token()
		name, _ := token.(string)
		var value json.RawMessage
		if err = errors.Join(err, decoder.Decode(&value)); err != nil {
			return err
		}
		if err := visit(name, value); err != nil {
			return err
		}
	}
	return nil
}

// part sets a key or a value, if the line has it.
func (f fields) part(name string, encoded bool, data *[]byte) (given bool, err error) {
	switch {
	case encoded && f[name+"_json"] != nil:
		*data = f[name+"_json"]
	case f[name] != nil || f[name+"_base64"] != nil:
		*data, err = f.bytes(name)
	default:
		return false, nil
	}
	return true, err
}

// bytes reads a field or its _base64 twin.
func (f fields) bytes(name string) (data []byte, err error) {
	plain, encoded := text(f[name]), f[name+"_base64"]
	if text(encoded) == nil {
		return plain, nil
	}
	if plain != nil {
		return nil, fmt.Errorf(`give "%s" or "%[1]s_base64", not both`, name)
	}
	if encoded[0] != '"' || json.Unmarshal(encoded, &data) != nil {
		return nil, fmt.Errorf(`"%s_base64" is not base64`, name)
	}
	return data, nil
}

// text is a string's contents, nil for null, and any other JSON as it was written.
func text(raw json.RawMessage) []byte {
	var s *string
	if raw == nil || json.Unmarshal(raw, &s) != nil {
		return raw
	}
	if s == nil {
		return nil
	}
	return []byte(*s)
}
