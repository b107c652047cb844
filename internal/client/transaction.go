package client

import (
	"context"
	"errors"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// The transaction calls belong to one goroutine. Except for InitTransactions
// they heed a context's deadline but not its cancellation.

// InitTransactions starts a new epoch of the transactional id, which ends any
// transaction of an earlier one. It waits for a broker as long as ctx lasts.
func (p *Producer) InitTransactions(ctx context.Context) error {
	for ctx.Err() == nil {
		// A call that times out is resumed by the next.
		slice, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
		err := p.producer.InitTransactions(slice)
		cancel()
		if e, ok := errors.AsType[kafka.Error](err); !ok || !e.IsRetriable() {
			return err
		}
	}
	return ctx.Err()
}

// Begin opens a transaction.
func (p *Producer) Begin() error { return p.producer.BeginTransaction() }

var errHung = errors.New("the client did not find the group's coordinator in time")

// AddCommits puts a group's positions into the transaction.
//
// If the coordinator moves just then, the client can miss its deadline and wait
// until one of its connections next opens or closes. The call is then left behind,
// and the producer must be replaced, whose successor aborts the transaction.
func (p *Producer) AddCommits(ctx context.Context, commits []record.Commit, m Membership) error {
	done := make(chan error, 1)
	go func() { done <- p.producer.SendOffsetsToTransaction(ctx, offsetsOf(commits), m.metadata) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second):
		p.hung = done
		return errHung
	}
}

// Commit ends the transaction. After an error its outcome is unknown.
func (p *Producer) Commit(ctx context.Context) error { return p.producer.CommitTransaction(ctx) }

// Abort ends the transaction. After an error the producer must be replaced.
func (p *Producer) Abort(ctx context.Context) error {
	if p.hung != nil {
		return errHung
	}
	return p.producer.AbortTransaction(ctx)
}
