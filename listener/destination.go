package listener

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/format/cloudevent"
	"github.com/headwater/headwater/internal/ops/tracing"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

// OutputOption describes all the records for a topic. It is a [Header], such as
// [Type]; a [Format] or [KeyFormat]; a [TypeAs]; or a [CloudEvent], perhaps [Structured].
type OutputOption interface {
	// IsOutputOption does nothing.
	IsOutputOption()
}

type outletOption func(*topology.Outlet)

func (outletOption) IsOutputOption() {}

func outlet(topic string, options []OutputOption) topology.Outlet {
	o := topology.Outlet{Topic: topic}
	for _, option := range options {
		switch option := option.(type) {
		case Header:
			o.Headers = append(o.Headers, option)
		case FormatOption:
			o.Formats = option.Formats.Or(o.Formats)
		case CloudEvent:
			option.applyTo(&o)
		case outletOption:
			option(&o)
		}
	}
	o.Headers = retyped(o.Headers, o.TypeHeader)
	return o
}

func typed[T any](o topology.Outlet) topology.Outlet {
	o.Type = reflect.TypeFor[T]()
	return o
}

func described(s topology.Declared) fx.Option {
	return fx.Supply(fx.Annotate(s, fx.ResultTags(topology.DeclaredGroup)))
}

// destination makes the records for a declared topic.
type destination[T any] struct {
	topology.Outlet
	// declared is the topic before its variables are expanded.
	declared string
	// otherTypeHeaders are those, besides its own, on which the app's listeners route the topic.
	otherTypeHeaders func() []string
}

func openDestination[T any](env *topology.Environment, o topology.Outlet) (*destination[T], error) {
	declared := o.Topic
	o, err := env.OpenOutlet(typed[T](o))
	// Not at once, because those listeners may be built later.
	return &destination[T]{o, declared, sync.OnceValue(func() []string {
		return slices.DeleteFunc(env.TypeHeaders(o.Topic), func(name string) bool { return name == cmp.Or(o.TypeHeader, DefaultTypeHeader) })
	})}, err
}

// record takes a key that is nil, an empty string or bytes as it is, and a nil
// value for a tombstone.
func (d *destination[T]) record(ctx context.Context, at time.Time, key any, value *T, headers []Header) (_ *record.Out, err error) {
	given := len(headers) > 0
	headers = withTypeIn(d.merge(ctx, retyped(headers, d.TypeHeader)), d.TypeHeader, d.otherTypeHeaders())
	out := &record.Out{Partition: record.AnyPartition, Headers: tracing.Inject(ctx, headers)}
	if !at.IsZero() {
		if out.Millis, err = at.UnixMilli(), clock.CheckTimestamp("its timestamp", at); err != nil {
			return nil, fmt.Errorf("a record for topic %s: %w", d.Topic, err)
		}
	}
	if out.Key, err = d.key(key); err != nil {
		return nil, fmt.Errorf("encoding a key for topic %s: %w", d.Topic, err)
	}
	if out.Value, err = d.value(value); err == nil && d.Formats.CloudEvents {
		err = d.event(ctx, out)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding a record for topic %s: %w", d.Topic, err)
	}
	if given {
		dropStaleSchemaIDs(ctx, out)
	}
	return out, nil
}

// dropStaleSchemaIDs leaves out a header that a handler has copied from its record, and that names
// the schema of other bytes than these.
func dropStaleSchemaIDs(ctx context.Context, out *record.Out) {
	stale := func(h Header) bool {
		key := h.Name == "__key_schema_id"
		if !key && h.Name != "__value_schema_id" || call.From(ctx) == nil {
			return false
		}
		copied := false
		for _, r := range call.From(ctx).Records() {
			if bytes.Equal(r.Header(h.Name), h.Value) {
				if copied = true; key && bytes.Equal(r.Key, out.Key) || !key && bytes.Equal(r.Value, out.Value) {
					return false
				}
			}
		}
		return copied
	}
	if slices.ContainsFunc(out.Headers, stale) {
		out.Headers = slices.DeleteFunc(slices.Clone(out.Headers), stale)
	}
}

func (d *destination[T]) value(value *T) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	data, err := cmp.Or(d.Formats.Value, codec.Default).Encode(codec.Place{Topic: d.FullName}, *value)
	if data == nil {
		// A message of only default values must not pass for a tombstone.
		data = []byte{}
	}
	return data, err
}

// event makes a record a CloudEvent.
func (d *destination[T]) event(ctx context.Context, out *record.Out) error {
	if err := cloudevent.Complete(out, Now(ctx), contentType(d.Outlet)); err != nil || !d.Structured {
		return err
	}
	return cloudevent.Structure(out)
}

func (d *destination[T]) key(key any) ([]byte, error) {
	switch key := key.(type) {
	case nil:
		return nil, nil
	case []byte:
		return bytes.Clone(key), nil
	case string:
		if key == "" {
			return nil, nil
		} else if d.Formats.Key == nil {
			return []byte(key), nil
		}
	}
	return cmp.Or(d.Formats.Key, codec.Text).Encode(codec.Place{Topic: d.FullName, Key: true}, key)
}

func (d *destination[T]) merge(ctx context.Context, headers []Header) []Header {
	if len(headers) == 0 {
		return d.Headers
	}
	if c := call.From(ctx); c != nil {
		headers = deadletter.WithoutControl(headers, c.Records(), c.Listener().ReadsRetries())
	}
	merged := slices.DeleteFunc(slices.Clone(d.Headers), func(declared Header) bool {
		return slices.ContainsFunc(headers, func(h Header) bool { return h.Name == declared.Name })
	})
	for _, h := range headers {
		// The record is sent later, when the caller may have reused the bytes.
		merged = append(merged, Header{Name: h.Name, Value: bytes.Clone(h.Value)})
	}
	return merged
}
