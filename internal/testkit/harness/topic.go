package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/inspect"
)

// CreateTopic creates a topic with KEY=VALUE configs and waits for its leaders.
func (k *Kafka) CreateTopic(topic string, partitions int, configs ...string) {
	k.t.Helper()
	byKey := map[string]*string{}
	for _, config := range configs {
		key, value, ok := strings.Cut(config, "=")
		if !ok {
			k.t.Fatalf("harness: topic config %q is not KEY=VALUE", config)
		}
		byKey[key] = &value
	}
	ctx, cancel := patient()
	defer cancel()
	_, err := k.Admin.CreateTopic(ctx, int32(partitions), -1, byKey, k.Name(topic))
	must(k.t, "create topic "+topic, err)
	k.Spans(topic)
}

// Spans waits for the topic to exist and returns each partition's offsets.
func (k *Kafka) Spans(topic string) (spans map[int32]inspect.Span) {
	k.t.Helper()
	retry(k.t, "the offsets of "+topic, func(ctx context.Context) (err error) {
		spans, err = inspect.Spans(ctx, k.Admin, k.Name(topic))
		return err
	})
	return spans
}

// Read returns every committed record of the topic, by partition and then
// offset. It reads to the high watermark, so it waits for open transactions.
func (k *Kafka) Read(topic string) []*kgo.Record {
	k.t.Helper()
	spans := k.Spans(topic)
	reader := k.newReader(topic)
	defer reader.Close()
	ctx, cancel := patient()
	defer cancel()
	var records []*kgo.Record
	err := reader.ReadThrough(ctx, spans, func(r *kgo.Record) { records = append(records, r) })
	must(k.t, "read to the end", err)
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// ReadUntil reads committed records from the topic's start until done is
// content with all those so far, and returns them as they arrived.
func (k *Kafka) ReadUntil(topic, what string, done func([]*kgo.Record) bool) []*kgo.Record {
	k.t.Helper()
	k.Spans(topic)
	reader := k.newReader(topic)
	defer reader.Close()
	ctx, cancel := patient()
	defer cancel()
	var records []*kgo.Record
	for !done(records) {
		if err := reader.Poll(ctx, func(r *kgo.Record) { records = append(records, r) }); err != nil {
			k.t.Fatalf("waiting for %s, with %d records so far: %v", what, len(records), err)
		}
	}
	return records
}

// ReadAtLeast waits for n committed records, and returns all that it got.
func (k *Kafka) ReadAtLeast(topic string, n int) []*kgo.Record {
	k.t.Helper()
	return k.ReadUntil(topic, fmt.Sprintf("%d records", n), func(records []*kgo.Record) bool { return len(records) >= n })
}

func (k *Kafka) newReader(topic string) *inspect.Reader {
	k.t.Helper()
	reader, err := inspect.NewReader(k.Name(topic), k.clientOptions()...)
	must(k.t, "create a reader", err)
	return reader
}
