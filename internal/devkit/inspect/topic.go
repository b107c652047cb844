package inspect

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Span is the offsets that a partition holds: from Start up to, but not
// including, the high watermark End.
type Span struct{ Start, End int64 }

// Spans returns the span of each of the topic's partitions.
func Spans(ctx context.Context, admin *kadm.Client, topic string) (map[int32]Span, error) {
	starts, err := admin.ListStartOffsets(ctx, topic)
	if err = cmp.Or(err, starts.Error()); err != nil {
		return nil, fmt.Errorf("list the start offsets of %s: %w", topic, err)
	}
	ends, err := admin.ListEndOffsets(ctx, topic)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, fmt.Errorf("list the end offsets of %s: %w", topic, err)
	}
	spans := map[int32]Span{}
	for partition, end := range ends[topic] {
		spans[partition] = Span{Start: starts[topic][partition].Offset, End: end.Offset}
	}
	return spans, nil
}

// Reader reads the committed records of a topic from its start.
type Reader struct {
	topic  string
	client *kgo.Client
	next   map[int32]int64
}

// NewReader connects with the given client options, which name the brokers.
func NewReader(topic string, opts ...kgo.Opt) (*Reader, error) {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition often ends in a transaction marker
	}, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", topic, err)
	}
	return &Reader{topic: topic, client: client, next: map[int32]int64{}}, nil
}

// Poll waits for the next fetch and visits its records, in each partition's order.
func (r *Reader) Poll(ctx context.Context, visit func(*kgo.Record)) error {
	fetches := r.client.PollFetches(ctx)
	fetches.EachRecord(func(record *kgo.Record) {
		r.next[record.Partition] = record.Offset + 1
		if !record.Attrs.IsControl() {
			visit(record)
		}
	})
	if err := fetches.Err(); err != nil {
		return fmt.Errorf("read %s: %w", r.topic, err)
	}
	return nil
}

// ReadThrough polls until it has passed the end of every span. It therefore
// waits for open transactions, which may hide committed records behind them.
func (r *Reader) ReadThrough(ctx context.Context, spans map[int32]Span, visit func(*kgo.Record)) error {
	for partition, span := range spans {
		for max(r.next[partition], span.Start) < span.End {
			if err := r.Poll(ctx, visit); err != nil {
				return fmt.Errorf("%w (partition %d is at %d of %d)", err, partition, r.next[partition], span.End)
			}
		}
	}
	return nil
}

// Close disconnects.
func (r *Reader) Close() { r.client.Close() }
