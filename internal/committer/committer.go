package committer

import (
	"context"
	"errors"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

// Batch is a consistent cut: Commits count as finished exactly the records whose
// effects are in Outs or were stored before.
type Batch struct {
	Outs    []*record.Out
	Commits []record.Commit
	// Owned reports whether all of the batch's partitions are still held.
	Owned func() bool
}

// Committer gives one of the two guarantees. It belongs to one goroutine.
type Committer interface {
	// Prepare waits until a commit can be tried.
	Prepare(ctx context.Context) error
	// Commit sets Stored on the outs that must not be sent again. After an
	// error, unless it is [ErrUnknownOutcome], the rest can be.
	Commit(ctx context.Context, b Batch) error
	Close()
}

// ErrUnknownOutcome means that Kafka may or may not hold the batch, so that
// memory can no longer be trusted to match it.
var ErrUnknownOutcome = errors.New("the outcome of a transaction is unknown")

// producing holds a producer that is replaced when it cannot be trusted.
type producing struct {
	config   client.Config
	options  client.ProducerOptions
	producer *client.Producer
}

func (p *producing) open() (err error) {
	p.producer, err = client.NewProducer(p.config, p.options)
	return err
}

func (p *producing) Close() {
	if p.producer != nil {
		p.producer.Close()
		p.producer = nil
	}
}
