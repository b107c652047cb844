package shadow

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// admin implements kafka.Admin.
type admin struct {
	of    *Client
	inner kafka.Admin
}

func (a admin) Topics(ctx context.Context) ([]string, error) {
	names, err := a.inner.Topics(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, a.of.prefix+plan.ShadowMark) }), err
}

// Partitions also finds out which topics only the shadow has.
func (a admin) Partitions(ctx context.Context, topics []string) (map[string]int32, error) {
	found, err := a.inner.Partitions(ctx, slices.Concat(topics, each(topics, a.of.copyOf)))
	counts := map[string]int32{}
	for _, topic := range topics {
		if err == nil && found[topic] == 0 && found[a.of.copyOf(topic)] > 0 {
			a.of.own.Store(topic, true)
		}
		counts[topic] = found[a.of.toRead(topic)]
	}
	return counts, err
}

func (a admin) TopicID(ctx context.Context, topic string) (string, error) {
	return a.inner.TopicID(ctx, a.of.toRead(topic))
}

func (a admin) Identify(ctx context.Context, topics []string) (kafka.Identity, error) {
	found, err := a.inner.Identify(ctx, each(topics, a.of.toRead))
	identity := kafka.Identity{Cluster: found.Cluster, Topics: map[string]kafka.TopicIdentity{}}
	for name, topic := range found.Topics {
		identity.Topics[a.of.known(name)] = topic
	}
	return identity, err
}

func (a admin) TopicConfig(ctx context.Context, topic string) (map[string]string, error) {
	return a.inner.TopicConfig(ctx, a.of.toRead(topic))
}

func (a admin) Replication(ctx context.Context, topic string) (kafka.Replication, error) {
	return a.inner.Replication(ctx, a.of.toRead(topic))
}

func (a admin) Create(ctx context.Context, topic string, partitions, replicationFactor int, config map[string]string) error {
	return a.inner.Create(ctx, a.of.copyOf(topic), partitions, replicationFactor, config)
}

func (a admin) Bounds(ctx context.Context, ids []record.TopicPartition) (map[record.TopicPartition]kafka.Bounds, error) {
	found, err := a.inner.Bounds(ctx, partitions(ids, a.of.toRead))
	return keyed(found, a.of.known), err
}

func (a admin) OffsetsAt(ctx context.Context, ids []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error) {
	found, err := a.inner.OffsetsAt(ctx, partitions(ids, a.of.toRead), t)
	return keyed(found, a.of.known), err
}

func (a admin) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	found, err := a.inner.Owners(ctx, a.of.copyOf(group))
	return keyed(found, a.of.known), err
}

func (a admin) Members(ctx context.Context, group string) ([]string, error) {
	return a.inner.Members(ctx, a.of.copyOf(group))
}

func (a admin) Rebalancing(ctx context.Context, group string) (bool, error) {
	return a.inner.Rebalancing(ctx, a.of.copyOf(group))
}

func (a admin) Commits(ctx context.Context, group string, ids []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	found, err := a.inner.Commits(ctx, a.of.copyOf(group), partitions(ids, a.of.toRead))
	return keyed(found, a.of.known), err
}

func (a admin) Committed(ctx context.Context, group string, ids []record.TopicPartition) ([]record.Commit, error) {
	found, err := a.inner.Committed(ctx, a.of.copyOf(group), partitions(ids, a.of.toRead))
	return commits(found, a.of.known), err
}

func (a admin) Commit(ctx context.Context, group string, all []record.Commit) error {
	return a.inner.Commit(ctx, a.of.copyOf(group), commits(all, a.of.toRead))
}

func (a admin) DeleteGroup(ctx context.Context, group string) error {
	return a.inner.DeleteGroup(ctx, a.of.copyOf(group))
}

func (a admin) Close() { a.inner.Close() }
