//go:build cgo

package confluent

import (
	"context"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// atomicProducer is a transactor outside any group.
type atomicProducer struct{ *transactor }

// NewAtomicProducer starts a new epoch of a transactional id.
func (Client) NewAtomicProducer(ctx context.Context, c kafka.Config, id string, o kafka.ProducerOptions) (kafka.AtomicProducer, error) {
	t, err := newTransactor(ctx, c, id, o)
	if err != nil {
		return nil, err
	}
	return atomicProducer{t}, nil
}

// Send writes the records in one transaction.
func (p atomicProducer) Send(ctx context.Context, outs []*record.Out) error {
	if err := p.write(ctx, outs, kafka.Positions{}, nil); err != nil {
		_ = p.abort(ctx) // otherwise its timeout aborts it
		return classify(err)
	}
	return classify(p.commit(ctx))
}
