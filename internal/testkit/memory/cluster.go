// Package memory is a Kafka client whose cluster is a few slices. It lets the real engine run in a
// test with no broker and no waiting. Every group has one member.
package memory

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Cluster implements kafka.Client and kafka.Admin.
type Cluster struct {
	// Seed decides how a reader interleaves partitions. Quiet, unless nil, reports whether all that has been read is
	// handled, with a number that changes as records finish. Both are set before any use.
	Seed  uint64
	Quiet func() (quiet bool, progress uint64)
	now   func() time.Time

	mu      sync.Mutex
	topics  map[string]*topic
	commits map[string]map[record.TopicPartition]record.Commit
	// owners are by group. Its entry is replaced, never changed.
	owners map[string]map[record.TopicPartition]string
	// appended closes when any topic gains a record.
	appended chan struct{}
}

type topic struct {
	id     string
	config map[string]string
	// records are in the order in which they were written, and partitions has the index of each by its offset.
	records    []record.Record
	partitions [][]int
}

// New returns an empty cluster, which takes its timestamps from now.
func New(now func() time.Time) *Cluster {
	return &Cluster{
		now: now, topics: map[string]*topic{}, appended: make(chan struct{}),
		commits: map[string]map[record.TopicPartition]record.Commit{}, owners: map[string]map[record.TopicPartition]string{},
	}
}

// Records returns all of a topic's, in the order in which they were written.
func (c *Cluster) Records(name string) []record.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.topics[name]; t != nil {
		return slices.Clip(t.records)
	}
	return nil
}

// Append adds a record to its key's partition of its topic, which must exist, unless that would refuse it.
func (c *Cluster) Append(r record.Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.check(&r)
	if err == nil {
		r.Partition = record.AnyPartition
		c.append(r)
	}
	return err
}

// check and append need the lock.
func (c *Cluster) check(r *record.Record) error {
	if limit, _ := strconv.Atoi(c.topics[r.Topic].config["max.message.bytes"]); r.Size() > limit {
		return kafka.WithKind(kafka.ErrTooLarge, fmt.Errorf("a record of %d bytes is too large for topic %s", r.Size(), r.Topic))
	}
	return nil
}

func (c *Cluster) append(r record.Record) (next int64) {
	t := c.topics[r.Topic]
	if r.Partition == record.AnyPartition && r.Key != nil {
		r.Partition = kafka.PartitionOf(r.Key, int32(len(t.partitions)))
	}
	r.Partition = max(r.Partition, 0)
	r.Offset = int64(len(t.partitions[r.Partition]))
	t.records, t.partitions[r.Partition] = append(t.records, r), append(t.partitions[r.Partition], len(t.records))
	close(c.appended)
	c.appended = make(chan struct{})
	return r.Offset + 1
}

// CheckProperty takes any.
func (*Cluster) CheckProperty(string, string) error { return nil }

// NewAdmin returns the cluster itself.
func (c *Cluster) NewAdmin(kafka.Config) (kafka.Admin, error) { return c, nil }

// Topics implements kafka.Admin.
func (c *Cluster) Topics(context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.topics)), nil
}

// Partitions implements kafka.Admin.
func (c *Cluster) Partitions(_ context.Context, names []string) (map[string]int32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[string]int32{}
	for _, name := range names {
		if t := c.topics[name]; t != nil {
			counts[name] = int32(len(t.partitions))
		}
	}
	return counts, nil
}

// TopicID implements kafka.Admin.
func (c *Cluster) TopicID(_ context.Context, name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[name].id, nil
}

// Identify implements kafka.Admin.
func (c *Cluster) Identify(_ context.Context, names []string) (kafka.Identity, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := kafka.Identity{Topics: map[string]kafka.TopicIdentity{}}
	for _, name := range names {
		if t := c.topics[name]; t != nil {
			found.Topics[name] = kafka.TopicIdentity{ID: t.id, Partitions: int32(len(t.partitions))}
		}
	}
	return found, nil
}

// TopicConfig implements kafka.Admin.
func (c *Cluster) TopicConfig(_ context.Context, name string) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.topics[name].config), nil
}

// Replication implements kafka.Admin.
func (*Cluster) Replication(context.Context, string) (kafka.Replication, error) {
	return kafka.Replication{Factor: 1}, nil
}

// Create implements kafka.Admin.
func (c *Cluster) Create(_ context.Context, name string, partitions, _ int, config map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.topics[name] == nil {
		c.topics[name] = &topic{id: rand.Text(), partitions: make([][]int, max(1, partitions)), config: map[string]string{"max.message.bytes": "1048588"}}
		maps.Copy(c.topics[name].config, config)
	}
	return nil
}

// Delete removes a topic that no one is reading.
func (c *Cluster) Delete(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.topics, name)
}

// Bounds implements kafka.Admin.
func (c *Cluster) Bounds(_ context.Context, ids []record.TopicPartition) (map[record.TopicPartition]kafka.Bounds, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bounds := map[record.TopicPartition]kafka.Bounds{}
	for _, id := range ids {
		bounds[id] = kafka.Bounds{High: int64(len(c.log(id)))}
	}
	return bounds, nil
}

// log needs the lock.
func (c *Cluster) log(id record.TopicPartition) []int {
	if t := c.topics[id.Topic]; t != nil && int(id.Partition) < len(t.partitions) {
		return t.partitions[id.Partition]
	}
	return nil
}

// OffsetsAt implements kafka.Admin.
func (c *Cluster) OffsetsAt(_ context.Context, ids []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error) {
	offsets := map[record.TopicPartition]int64{}
	for _, id := range ids {
		all := c.Records(id.Topic)
		if i := slices.IndexFunc(all, func(r record.Record) bool { return r.Partition == id.Partition && !r.Timestamp.Before(t) }); i >= 0 {
			offsets[id] = all[i].Offset
		}
	}
	return offsets, nil
}

// Owners implements kafka.Admin.
func (c *Cluster) Owners(_ context.Context, group string) (map[record.TopicPartition]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owners[group], nil
}

// Members knows of none.
func (*Cluster) Members(context.Context, string) ([]string, error) { return nil, nil }

// Rebalancing is never true of a group with one member.
func (*Cluster) Rebalancing(context.Context, string) (bool, error) { return false, nil }

// Commits implements kafka.Admin.
func (c *Cluster) Commits(_ context.Context, group string, _ []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	offsets := map[record.TopicPartition]int64{}
	for id, commit := range c.commits[group] {
		offsets[id] = commit.Offset
	}
	return offsets, nil
}

// Committed implements kafka.Admin.
func (c *Cluster) Committed(ctx context.Context, group string, ids []record.TopicPartition) ([]record.Commit, error) {
	return (&consumer{cluster: c, group: group}).Committed(ctx, ids)
}

// Commit implements kafka.Admin.
func (c *Cluster) Commit(ctx context.Context, group string, commits []record.Commit) error {
	return producer{c, group}.Commit(ctx, nil, kafka.Positions{Commits: commits, Owned: func() bool { return true }})
}

// DeleteGroup implements kafka.Admin.
func (c *Cluster) DeleteGroup(_ context.Context, group string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.commits, group)
	return nil
}

// Close leaves the cluster as it is, for the next client.
func (*Cluster) Close() {}
