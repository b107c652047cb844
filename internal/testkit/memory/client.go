package memory

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// consumer implements kafka.Member.
type consumer struct {
	cluster   *Cluster
	id, group string
	listener  kafka.RebalanceListener
	// assigned and subscribed differ until the next poll.
	assigned, subscribed []record.TopicPartition
	positions            map[record.TopicPartition]int64
	// unstarted has the assigned partitions that have never been read.
	unstarted map[record.TopicPartition]bool
	random    *rand.Rand
	// mixing says that the last poll chose among several partitions, so the next must not overtake it.
	mixing bool
	// waiting, unless zero, is since when polls have waited for the handlers to get beyond progress.
	waiting  time.Time
	progress uint64
}

// patience is how long a poll waits for a partition to load, or for one record to finish.
const patience = 2 * time.Second

// NewMember implements kafka.Client.
func (c *Cluster) NewMember(config kafka.Config, g kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	return &consumer{
		cluster: c, id: config.ClientID(), group: g.Name, listener: l, positions: map[record.TopicPartition]int64{},
		unstarted: map[record.TopicPartition]bool{}, random: rand.New(rand.NewPCG(c.Seed, xxhash.Sum64String(g.Name))),
	}, nil
}

// NewReader implements kafka.Client.
func (c *Cluster) NewReader(config kafka.Config, _, _ string) (kafka.Reader, error) {
	return c.NewMember(config, kafka.Group{}, nil)
}

// NewSharer fails. A test runs such a listener in a consumer group.
func (*Cluster) NewSharer(kafka.Config, kafka.Share) (kafka.Sharer, error) {
	return nil, kafka.ErrInvalid
}

func (c *consumer) Subscribe(topics []string) error {
	c.subscribed = nil
	counts, err := c.cluster.Partitions(context.Background(), topics)
	for _, name := range topics {
		for p := range max(1, counts[name]) {
			c.subscribed = append(c.subscribed, record.TopicPartition{Topic: name, Partition: p})
		}
	}
	return err
}

func (c *consumer) Start(id record.TopicPartition, offset int64) {
	c.positions[id] = offset
	delete(c.unstarted, id)
}

func (c *consumer) Resume(id record.TopicPartition, at kafka.Position) { c.Start(id, at.Offset) }

func (c *consumer) Pause(id record.TopicPartition) { delete(c.positions, id) }

func (c *consumer) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	// Topics are never deleted, so a subscription only grows.
	if added := slices.DeleteFunc(slices.Clone(c.subscribed), func(id record.TopicPartition) bool { return slices.Contains(c.assigned, id) }); len(added) > 0 {
		c.assigned = c.subscribed
		c.cluster.mu.Lock()
		c.cluster.owners[c.group] = map[record.TopicPartition]string{}
		for _, id := range c.assigned {
			c.cluster.owners[c.group][id] = c.id
		}
		c.cluster.mu.Unlock()
		for _, id := range added {
			c.unstarted[id] = true
		}
		c.listener.Assigned(added)
	}
	ids, appended := c.unread()
	if len(ids) == 0 {
		select {
		case <-appended:
		case <-ctx.Done():
		}
		return nil, nil
	} else if len(ids) > 1 || len(c.unstarted) > 0 || c.mixing {
		if !c.awaitTurn(ctx) {
			return nil, nil
		}
		// Short bursts mix the partitions, and long ones put one far ahead.
		ids, _ = c.unread()
		if c.mixing = len(ids) > 1; c.mixing {
			ids, limit = ids[c.random.IntN(len(ids)):], min(limit, 1<<c.random.IntN(9))
		}
	}
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	b := kafka.Batch{TopicPartition: ids[0], Next: c.positions[ids[0]]}
	for log, bytes := c.cluster.log(ids[0]), 0; b.Next < int64(len(log)) && len(b.Records) < limit && bytes < kafka.MaxPollBytes; b.Next++ {
		r := c.cluster.topics[b.Topic].records[log[b.Next]]
		b.Records, bytes = append(b.Records, &r), bytes+r.Size()
	}
	c.positions[ids[0]] = b.Next
	return []kafka.Batch{b}, nil
}

// unread returns in order the partitions that are started and have more, and what closes when any gains a record.
func (c *consumer) unread() (ids []record.TopicPartition, appended <-chan struct{}) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	for id, position := range c.positions {
		if position < int64(len(c.cluster.log(id))) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b record.TopicPartition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return ids, c.cluster.appended
}

// awaitTurn keeps the order from depending on which partition loads first, or on how quick a handler is. A partition or
// a handler that is stuck is waited for once.
func (c *consumer) awaitTurn(ctx context.Context) bool {
	for c.cluster.Quiet != nil {
		quiet, progress := c.cluster.Quiet()
		if quiet && len(c.unstarted) == 0 {
			c.waiting = time.Time{}
			break
		} else if !c.waiting.IsZero() && time.Since(c.waiting) > patience {
			break
		} else if c.waiting.IsZero() || progress != c.progress {
			c.waiting, c.progress = time.Now(), progress
		}
		if !clock.Sleep(ctx, 20*time.Microsecond) {
			return false
		}
	}
	clear(c.unstarted)
	return true
}

func (c *consumer) Committed(_ context.Context, ids []record.TopicPartition) (commits []record.Commit, _ error) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	for _, id := range ids {
		commits = append(commits, cmp.Or(c.cluster.commits[c.group][id], record.Commit{TopicPartition: id, Offset: record.NoOffset}))
	}
	return commits, nil
}

func (c *consumer) Commit(ctx context.Context, p kafka.Positions) error {
	return producer{c.cluster, c.group}.Commit(ctx, nil, p)
}

func (c *consumer) NewTransactor(context.Context, string, kafka.ProducerOptions) (kafka.Transactor, error) {
	return producer{c.cluster, c.group}, nil
}

func (*consumer) Close() error { return nil }

// producer implements kafka.Producer and kafka.Transactor.
type producer struct {
	*Cluster
	group string
}

// NewProducer implements kafka.Client.
func (c *Cluster) NewProducer(kafka.Config, kafka.ProducerOptions) (kafka.Producer, error) {
	return producer{Cluster: c}, nil
}

// NewAtomicProducer implements kafka.Client.
func (c *Cluster) NewAtomicProducer(context.Context, kafka.Config, string, kafka.ProducerOptions) (kafka.AtomicProducer, error) {
	return producer{Cluster: c}, nil
}

// NewTransactor implements kafka.Client.
func (c *Cluster) NewTransactor(_ context.Context, _ kafka.Config, group, _ string, _ kafka.ProducerOptions) (kafka.Transactor, error) {
	return producer{c, group}, nil
}

func (p producer) Send(ctx context.Context, outs []*record.Out) error {
	return p.Commit(ctx, outs, kafka.Positions{Owned: func() bool { return true }})
}

func (p producer) Commit(_ context.Context, outs []*record.Out, positions kafka.Positions) error {
	if !positions.Owned() {
		return kafka.ErrRebalancing
	}
	records, now := make([]record.Record, len(outs)), p.now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, out := range outs {
		records[i] = record.Record{TopicPartition: record.TopicPartition{Topic: out.Topic.Name, Partition: out.Partition}, Timestamp: cmp.Or(out.Timestamp(), now), Key: out.Key, Value: out.Value, Headers: out.Headers}
		if err := p.check(&records[i]); err != nil {
			return err
		}
	}
	for i, out := range outs {
		out.Next, out.Stored = p.append(records[i]), true
	}
	if positions.Written != nil {
		positions.Written()
	}
	for _, commit := range positions.Commits {
		if p.commits[p.group] == nil {
			p.commits[p.group] = map[record.TopicPartition]record.Commit{}
		}
		p.commits[p.group][commit.TopicPartition] = commit
	}
	return nil
}

func (producer) Broken() bool { return false }
