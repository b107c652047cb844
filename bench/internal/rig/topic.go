package rig

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/inspect"
)

// Partitions is the size of a workload's topics.
const Partitions = 12

// PartitionOf returns where records with that key go.
func PartitionOf(key []byte) int {
	return kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, Partitions)
}

// Create makes topics, and waits until they are served.
func (b *Broker) Create(ctx context.Context, partitions int32, topics ...string) error {
	created, err := b.admin.CreateTopics(ctx, partitions, 1, nil, topics...)
	if err = cmp.Or(err, created.Error()); err != nil {
		return fmt.Errorf("create %s: %w", topics, err)
	}
	return Until(ctx, "the new topics", func() (bool, error) {
		ends, err := b.admin.ListEndOffsets(ctx, topics...)
		return err == nil && ends.Error() == nil && len(ends) == len(topics), nil
	})
}

// Fill writes records and waits for them all.
func (b *Broker) Fill(ctx context.Context, records iter.Seq[*kgo.Record]) error {
	return produce(ctx, b.client, records)
}

// Release writes records in one transaction. A running contender sees them all
// at once, so the writing is not part of its time.
func (b *Broker) Release(ctx context.Context, records iter.Seq[*kgo.Record]) error {
	client, err := kgo.NewClient(b.options(kgo.TransactionalID("runner"), kgo.TransactionTimeout(5*time.Minute))...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err := produce(ctx, client, records); err != nil {
		return err
	}
	return client.EndTransaction(ctx, kgo.TryCommit)
}

func produce(ctx context.Context, client *kgo.Client, records iter.Seq[*kgo.Record]) error {
	first := kgo.AbortingFirstErrPromise(client)
	for record := range records {
		if ctx.Err() != nil {
			break
		}
		client.Produce(ctx, record, first.Promise())
	}
	if err := cmp.Or(client.Flush(ctx), first.Err(), ctx.Err()); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	return nil
}

// Read visits a topic's committed records, in each partition's order.
func (b *Broker) Read(ctx context.Context, topic string, visit func(*kgo.Record)) error {
	spans, err := inspect.Spans(ctx, b.admin, topic)
	if err != nil {
		return err
	}
	reader, err := inspect.NewReader(topic, b.options()...)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.ReadThrough(ctx, spans, visit)
}

// Shared reports whether that many members own equal shares of the topic.
// A coordinator that is not ready counts as no.
func (b *Broker) Shared(ctx context.Context, group, topic string, members int) bool {
	found, err := inspect.Members(ctx, b.client, group)
	return err == nil && inspect.Balanced(found, members, topic, Partitions)
}

// CaughtUp reports whether the group has committed the whole topic.
func (b *Broker) CaughtUp(ctx context.Context, group, topic string) bool {
	lags, err := inspect.Lag(ctx, b.admin, group, topic)
	for _, lag := range lags {
		if lag > 0 {
			return false
		}
	}
	return err == nil
}
