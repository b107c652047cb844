package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/record"
)

// ForLetters returns the cluster as package letters needs it.
func (c *Cluster) ForLetters() letters.Cluster { return forLetters{c} }

type forLetters struct{ *Cluster }

func (c forLetters) Spans(ctx context.Context, topic string) (letters.Spans, error) {
	return asBounds(c.Cluster.Spans(ctx, topic))
}

func (c forLetters) StableSpans(ctx context.Context, topic string) (letters.Spans, error) {
	return asBounds(c.Cluster.StableSpans(ctx, topic))
}

func asBounds(spans Spans, err error) (letters.Spans, error) {
	bounds := letters.Spans{}
	for p, span := range spans {
		bounds[p] = kafka.Bounds{Low: span.Start, High: span.End}
	}
	return bounds, err
}

func asSpans(bounds letters.Spans) Spans {
	spans := Spans{}
	for p, b := range bounds {
		spans[p] = inspect.Span{Start: b.Low, End: b.High}
	}
	return spans
}

func (c forLetters) Read(ctx context.Context, topic string, bounds letters.Spans, visit func(*record.Record) error) error {
	return c.Cluster.Read(ctx, topic, asSpans(bounds), func(r *kgo.Record) error { return visit(wire.Plain(r)) })
}

// TakeOver fits the batches to the last of the topics, which takes the letters themselves.
func (c forLetters) TakeOver(ctx context.Context, id string, timeout time.Duration, topics ...string) (letters.Writer, error) {
	config, err := c.TopicConfig(ctx, topics[len(topics)-1])
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, err
	}
	t, err := c.Cluster.TakeOver(ctx, id, timeout, config)
	return letterWriter{t}, err
}

type letterWriter struct{ *Transactor }

func (w letterWriter) Write(ctx context.Context, plain []*record.Record) error {
	records := make([]*kgo.Record, len(plain))
	for i, r := range plain {
		records[i] = wire.ForClient(r)
	}
	return w.Transact(ctx, func(ctx context.Context) error {
		results, err := w.cluster.Write(ctx, w.Client, records)
		for _, result := range results {
			if errors.Is(result.Err, kerr.MessageTooLarge) {
				return letters.TooLargeError{Record: plain[slices.Index(records, result.Record)]}
			}
		}
		return err
	})
}
