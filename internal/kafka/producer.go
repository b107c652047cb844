package kafka

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// ProducerOptions say what a producer is for.
type ProducerOptions struct {
	// Topics are those it will write to. Its batches fit the strictest of them.
	Topics []*record.Topic
	// Timeout is how long a record is tried, and how long a transaction may last. Zero is
	// without end.
	Timeout time.Duration
	// CompressHard sends each record alone and with zstd, for the broker to judge its size.
	CompressHard bool
}

// Producer is an idempotent producer, safe for concurrent use. It partitions keys as Java
// clients do.
type Producer interface {
	// Send writes the records in order, and waits until each has been acknowledged or has
	// failed, or until ctx ends. It sets Stored on those that were acknowledged, and touches
	// none after it has returned. The error is the first.
	Send(ctx context.Context, outs []*record.Out) error
	// Broken reports whether the producer has failed for good and must be replaced.
	Broken() bool
	// Close drops the records that have not been sent yet.
	Close()
}

// Transactor is a transactional producer for one member. It belongs to one goroutine.
type Transactor interface {
	// Commit stores the records, of which there may be none, and the positions in one transaction,
	// and sets Next on each record. After an error nothing is stored, unless it is
	// [ErrUnknownOutcome]. Writing takes at most the producer's timeout, and committing [CommitTimeout].
	Commit(ctx context.Context, outs []*record.Out, p Positions) error
	// Broken reports whether the transactor must be replaced. That follows every failure but
	// one of the positions in a rebalance, and may follow a success in which an answer was lost.
	Broken() bool
	Close()
}

// AtomicProducer is a transactional producer outside any group. It belongs to one goroutine.
type AtomicProducer interface {
	// Send writes one or more records in one transaction. After an error it may or may not
	// have committed, and the producer must be closed.
	Send(ctx context.Context, outs []*record.Out) error
	Close()
}

// CommitTimeout is how long a producer asks for the commit of a transaction that has the given timeout.
// It outlasts a coordinator's failover, because a commit that nobody repeats is aborted by the successor.
// If the former coordinator had noted that commit and restarts meanwhile, it still commits the
// transaction in the partitions that it reaches first, and Kafka keeps only a part.
func CommitTimeout(timeout time.Duration) time.Duration { return 3 * timeout }
