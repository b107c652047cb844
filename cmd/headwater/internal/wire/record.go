package wire

import (
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
)

// Record is a record for output. Bytes that are not UTF-8 go in the Base64
// field, and leave the other null.
type Record struct {
	Topic       string    `json:"topic"`
	Partition   int32     `json:"partition"`
	Offset      int64     `json:"offset"`
	Timestamp   time.Time `json:"timestamp"`
	Key         *string   `json:"key"`
	KeyBase64   []byte    `json:"key_base64,omitempty"`
	Headers     []Header  `json:"headers"`
	Value       *string   `json:"value"`
	ValueBase64 []byte    `json:"value_base64,omitempty"`

	// KeyJSON and ValueJSON are set, besides the bytes, for what a schema has decoded.
	KeyJSON   json.RawMessage `json:"key_json,omitempty"`
	ValueJSON json.RawMessage `json:"value_json,omitempty"`
	// ValueType is the name of an Avro record or a Protobuf message.
	ValueType string `json:"value_type,omitempty"`
	// ValueError says why a value that has a schema has not been decoded.
	ValueError string `json:"value_error,omitempty"`
	// KeySummary and ValueSummary, if set, are shorter forms for people.
	KeySummary   string `json:"-"`
	ValueSummary string `json:"-"`
}

// Header is one of a [Record]'s headers.
type Header struct {
	Name        string  `json:"name"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

// From converts a record that was read from topic.
func From(topic string, r *kgo.Record) Record {
	out := Record{Topic: topic, Partition: r.Partition, Offset: r.Offset, Timestamp: Time(r), Headers: make([]Header, len(r.Headers))}
	out.Key, out.KeyBase64 = split(r.Key)
	out.Value, out.ValueBase64 = split(r.Value)
	for i, h := range r.Headers {
		out.Headers[i].Name = h.Key
		out.Headers[i].Value, out.Headers[i].ValueBase64 = split(h.Value)
	}
	return out
}

// Time is a record's time in UTC, held to the years that RFC 3339 can write:
// producers do mistake nanoseconds for milliseconds.
func Time(r *kgo.Record) time.Time {
	const endOf9999 = 253402300799999
	return time.UnixMilli(min(max(clock.Unwrapped(r.Timestamp).UnixMilli(), 0), endOf9999)).UTC()
}

// Headers converts a record's headers for the framework's own packages.
func Headers(r *kgo.Record) []record.Header {
	headers := make([]record.Header, len(r.Headers))
	for i, h := range r.Headers {
		headers[i] = record.Header{Name: h.Key, Value: h.Value}
	}
	return headers
}

// Plain converts a record for the framework's own packages.
func Plain(r *kgo.Record) *record.Record {
	return &record.Record{TopicPartition: record.TopicPartition{Topic: r.Topic, Partition: r.Partition},
		Offset: r.Offset, Timestamp: clock.Unwrapped(r.Timestamp), Key: r.Key, Value: r.Value, Headers: Headers(r)}
}

// ForClient undoes [Plain].
func ForClient(r *record.Record) *kgo.Record {
	out := &kgo.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	return out
}

func split(data []byte) (text *string, binary []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	return new(string(data)), nil
}
