package franz

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// atomicProducer is a transactor outside any group.
type atomicProducer struct{ *transactor }

// NewAtomicProducer starts a new epoch of a transactional id.
func (c Client) NewAtomicProducer(ctx context.Context, config kafka.Config, id string, o kafka.ProducerOptions) (kafka.AtomicProducer, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	t, err := newTransactor(ctx, connector, id, o)
	if err != nil {
		return nil, err
	}
	return atomicProducer{t}, nil
}

// Send writes the records in one transaction.
func (p atomicProducer) Send(ctx context.Context, outs []*record.Out) error {
	if err := p.write(ctx, outs, kafka.Positions{}, generation{}); err != nil {
		_ = p.end(ctx, true, kgo.TryAbort) // otherwise its timeout aborts it
		return classify(err)
	}
	return classify(p.end(ctx, true, kgo.TryCommit))
}
