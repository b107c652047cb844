package listener

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
	"github.com/headwater/headwater/internal/tracing"
)

// Emits declares a topic that the listener's handlers write to, and lets its
// constructor take an [Output] of T. Every record gets the headers given here.
func Emits[T any](topic string, headers ...Header) Option {
	return func(d *topology.Declaration) {
		d.Outputs = append(d.Outputs, topic)
		topology.Inject(d, Output[T]{destination{topic, headers}})
	}
}

// Output writes records from inside a handler. They are held until the handler
// has succeeded and dropped if it fails, so a retry starts clean.
type Output[T any] struct{ to destination }

var errNoHandler = errors.New("an Output needs the context of a running handler; elsewhere, use a listener.Producer")

// Emit adds a record. The key picks the partition as in Java clients; an empty
// key means none. The headers replace declared ones of the same name.
//
// A record that Kafka could never accept, such as one too large, is an error,
// and dead-letters the record being handled even if the error is ignored.
func (o Output[T]) Emit(ctx context.Context, key string, value T, headers ...Header) error {
	c := call.From(ctx)
	if c == nil {
		return errNoHandler
	}
	data, err := codec.Encode(value)
	if err != nil {
		return c.Refuse(fmt.Errorf("encoding a record for topic %s: %w", o.to.topic, err))
	}
	return c.Emit(o.to.topic, o.to.record(ctx, key, data, headers))
}

// Tombstone adds a record with a null value, which deletes the key from a
// compacted topic.
func (o Output[T]) Tombstone(ctx context.Context, key string, headers ...Header) error {
	c := call.From(ctx)
	if c == nil {
		return errNoHandler
	}
	return c.Emit(o.to.topic, o.to.record(ctx, key, nil, headers))
}

// destination is a declared topic with the headers of all its records.
type destination struct {
	topic   string
	headers []Header
}

func (d destination) record(ctx context.Context, key string, value []byte, headers []Header) *record.Out {
	out := &record.Out{Partition: record.AnyPartition, Value: value, Headers: tracing.Inject(ctx, d.merge(headers))}
	if key != "" {
		out.Key = []byte(key)
	}
	return out
}

func (d destination) merge(headers []Header) []Header {
	if len(headers) == 0 {
		return d.headers
	}
	merged := slices.DeleteFunc(slices.Clone(d.headers), func(declared Header) bool {
		return slices.ContainsFunc(headers, func(h Header) bool { return h.Name == declared.Name })
	})
	for _, h := range headers {
		// The record is sent later, when the caller may have reused the bytes.
		merged = append(merged, Header{Name: h.Name, Value: bytes.Clone(h.Value)})
	}
	return merged
}
