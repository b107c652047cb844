package rig

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/inspect"
)

// CreateLasting is [Broker.Create] for topics whose records may be older than the broker's retention.
func (b *Broker) CreateLasting(ctx context.Context, partitions int32, topics ...string) error {
	if err := b.Create(ctx, partitions, topics...); err != nil {
		return err
	}
	altered, err := b.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: new("-1")}}, topics...)
	for _, topic := range altered {
		err = cmp.Or(err, topic.Err)
	}
	if err != nil {
		return fmt.Errorf("lift the retention of %s: %w", topics, err)
	}
	return nil
}

// Place is [Broker.Fill] for records that name their partitions.
func (b *Broker) Place(ctx context.Context, records iter.Seq[*kgo.Record]) error {
	client, err := kgo.NewClient(b.options(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	if err != nil {
		return err
	}
	defer client.Close()
	return produce(ctx, client, records)
}

// Follow visits the records that are committed to a topic from now on, once it has passed those that it has, until visit returns false.
func (b *Broker) Follow(ctx context.Context, topic string, passed func(), visit func(*kgo.Record) bool) error {
	spans, err := inspect.Spans(ctx, b.admin, topic)
	if err != nil {
		return err
	}
	reader, err := inspect.NewReader(topic, b.options()...)
	if err != nil {
		return err
	}
	defer reader.Close()
	err = reader.ReadThrough(ctx, spans, func(*kgo.Record) {})
	passed()
	for more := true; more && err == nil; {
		err = reader.Poll(ctx, func(r *kgo.Record) { more = visit(r) && more })
	}
	return err
}
