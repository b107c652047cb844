package shadow

import (
	"context"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// reader implements kafka.Reader.
type reader struct {
	of    *Client
	inner kafka.Reader
}

func (r reader) Start(id record.TopicPartition, offset int64) {
	r.inner.Start(renamed(id, r.of.toRead), offset)
}

func (r reader) Resume(id record.TopicPartition, at kafka.Position) {
	r.inner.Resume(renamed(id, r.of.toRead), at)
}

func (r reader) Pause(id record.TopicPartition) { r.inner.Pause(renamed(id, r.of.toRead)) }

func (r reader) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	batches, err := r.inner.Poll(ctx, limit)
	for i := range batches {
		if b, name := &batches[i], r.of.known(batches[i].Topic); name != b.Topic {
			b.Topic = name
			for _, own := range b.Records {
				own.Topic = name
			}
		}
	}
	return batches, err
}

func (r reader) Close() error { return r.inner.Close() }

// member implements kafka.Member.
type member struct {
	reader
	group kafka.Member
}

func (m member) Subscribe(topics []string) error { return m.group.Subscribe(each(topics, m.of.toRead)) }

func (m member) Committed(ctx context.Context, ids []record.TopicPartition) ([]record.Commit, error) {
	found, err := m.group.Committed(ctx, partitions(ids, m.of.toRead))
	return commits(found, m.of.known), err
}

func (m member) Commit(ctx context.Context, p kafka.Positions) error {
	p.Commits = commits(p.Commits, m.of.toRead)
	return m.group.Commit(ctx, p)
}

func (m member) NewTransactor(ctx context.Context, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	inner, err := m.group.NewTransactor(ctx, m.of.copyOf(id), m.of.options(o))
	return transactor{m.of, inner}, err
}

// rebalances implements kafka.RebalanceListener.
type rebalances struct {
	of    *Client
	inner kafka.RebalanceListener
}

func (l rebalances) Assigned(ids []record.TopicPartition) {
	l.inner.Assigned(partitions(ids, l.of.known))
}

func (l rebalances) Revoked(ctx context.Context, ids []record.TopicPartition, lost bool) {
	l.inner.Revoked(ctx, partitions(ids, l.of.known), lost)
}
