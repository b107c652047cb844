package listener

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/observe/tracing"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// OutputOption describes all the records for a topic. It is a [Header], such as
// [Type], or a [Format] or [KeyFormat].
type OutputOption interface {
	// IsOutputOption does nothing.
	IsOutputOption()
}

func outlet(topic string, options []OutputOption) topology.Outlet {
	o := topology.Outlet{Topic: topic}
	for _, option := range options {
		switch option := option.(type) {
		case Header:
			o.Headers = append(o.Headers, option)
		case FormatOption:
			o.Formats = option.formats.Or(o.Formats)
		}
	}
	return o
}

func typed[T any](o topology.Outlet) topology.Outlet {
	o.Type = reflect.TypeFor[T]()
	return o
}

func sketch(s topology.Sketch) fx.Option {
	return fx.Supply(fx.Annotate(s, fx.ResultTags(topology.SketchesGroup)))
}

// destination makes the records for a declared topic.
type destination[T any] struct{ topology.Outlet }

func openDestination[T any](env *topology.Environment, o topology.Outlet) (*destination[T], error) {
	o, err := env.OpenOutlet(typed[T](o))
	return &destination[T]{o}, err
}

// record takes a key that is nil, an empty string or bytes as it is, and a nil
// value for a tombstone.
func (d *destination[T]) record(ctx context.Context, key any, value *T, headers []Header) (_ *record.Out, err error) {
	out := &record.Out{Partition: record.AnyPartition, Headers: tracing.Inject(ctx, d.merge(ctx, headers))}
	if out.Key, err = d.key(key); err != nil {
		return nil, fmt.Errorf("encoding a key for topic %s: %w", d.Topic, err)
	}
	if value == nil {
		return out, nil
	}
	if out.Value, err = cmp.Or(d.Formats.Value, codec.Default).Encode(codec.Place{Topic: d.FullName}, *value); err != nil {
		return nil, fmt.Errorf("encoding a record for topic %s: %w", d.Topic, err)
	} else if out.Value == nil {
		// A message of only default values must not pass for a tombstone.
		out.Value = []byte{}
	}
	return out, nil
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
