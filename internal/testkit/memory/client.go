package memory

import (
	"cmp"
	"context"
	"slices"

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
}

// NewMember implements kafka.Client.
func (c *Cluster) NewMember(config kafka.Config, g kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	return &consumer{cluster: c, id: config.ClientID(), group: g.Name, listener: l, positions: map[record.TopicPartition]int64{}}, nil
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
	for _, name := range topics {
		c.subscribed = append(c.subscribed, record.TopicPartition{Topic: name})
	}
	return nil
}

func (c *consumer) Start(id record.TopicPartition, offset int64) { c.positions[id] = offset }

func (c *consumer) Resume(id record.TopicPartition, at kafka.Position) { c.Start(id, at.Offset) }

func (c *consumer) Pause(id record.TopicPartition) { delete(c.positions, id) }

func (c *consumer) Poll(ctx context.Context, limit int) (batches []kafka.Batch, _ error) {
	// Topics are never deleted, so a subscription only grows.
	if added := slices.DeleteFunc(slices.Clone(c.subscribed), func(id record.TopicPartition) bool { return slices.Contains(c.assigned, id) }); len(added) > 0 {
		c.assigned = c.subscribed
		c.cluster.mu.Lock()
		c.cluster.owners[c.group] = map[record.TopicPartition]string{}
		for _, id := range c.assigned {
			c.cluster.owners[c.group][id] = c.id
		}
		c.cluster.mu.Unlock()
		c.listener.Assigned(added)
	}
	c.cluster.mu.Lock()
	bytes := 0
	for id, position := range c.positions {
		b := kafka.Batch{TopicPartition: id, Next: position}
		for log := c.cluster.topics[id.Topic].records; b.Next < int64(len(log)) && limit > 0 && bytes < kafka.MaxPollBytes; b.Next++ {
			b.Records, bytes, limit = append(b.Records, new(log[b.Next])), bytes+log[b.Next].Size(), limit-1
		}
		if c.positions[id] = b.Next; len(b.Records) > 0 {
			batches = append(batches, b)
		}
	}
	appended := c.cluster.appended
	c.cluster.mu.Unlock()
	if len(batches) == 0 {
		select {
		case <-appended:
		case <-ctx.Done():
		}
	}
	return batches, nil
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
		records[i] = record.Record{TopicPartition: record.TopicPartition{Topic: out.Topic.Name}, Timestamp: cmp.Or(out.Timestamp(), now), Key: out.Key, Value: out.Value, Headers: out.Headers}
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
