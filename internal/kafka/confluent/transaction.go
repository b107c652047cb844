//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// transactor implements [kafka.Transactor]. The client's transaction calls heed a
// context's deadline but not its cancellation.
type transactor struct {
	producer *producer
	group    group
	timeout  time.Duration
	broken   bool
}

// NewTransactor starts a new epoch of a transactional id.
func (m *member) NewTransactor(ctx context.Context, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	t, err := newTransactor(ctx, m.config, id, o)
	if err != nil {
		return nil, err
	}
	t.group = m
	return t, nil
}

// NewTransactor starts a new epoch of a transactional id, outside the group.
func (Client) NewTransactor(ctx context.Context, c kafka.Config, group, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	t, err := newTransactor(ctx, c, id, o)
	if err != nil {
		return nil, err
	}
	t.group = outside(group)
	return t, nil
}

// group is what a transactor needs of the one that has its positions.
type group interface {
	generation(kafka.Positions) (*rdkafka.ConsumerGroupMetadata, error)
	noteRefusal(error)
}

// outside names a group that is not joined.
type outside string

func (name outside) generation(p kafka.Positions) (*rdkafka.ConsumerGroupMetadata, error) {
	if !p.Owned() {
		return nil, errLost
	}
	// In spite of its name, this is the binding's way to rd_kafka_consumer_group_metadata_new.
	return rdkafka.NewTestConsumerGroupMetadata(string(name))
}

func (outside) noteRefusal(error) {}

func newTransactor(ctx context.Context, c kafka.Config, id string, o kafka.ProducerOptions) (*transactor, error) {
	p, err := newProducer(c, o, id)
	if err != nil {
		return nil, err
	}
	if err := resume(ctx, p.client.InitTransactions); err != nil {
		p.Close()
		return nil, classify(err)
	}
	return &transactor{producer: p, timeout: o.Timeout}, nil
}

// resume makes a call in slices of time, so that it ends with ctx.
func resume(ctx context.Context, call func(context.Context) error) error {
	for ctx.Err() == nil {
		// A call that times out is resumed by the next.
		slice, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
		err := call(slice)
		cancel()
		if e, ok := errors.AsType[rdkafka.Error](err); !ok || !e.IsRetriable() {
			return err
		}
	}
	return ctx.Err()
}

// Commit stores the records and the positions in one transaction.
func (t *transactor) Commit(ctx context.Context, outs []*record.Out, p kafka.Positions) error {
	generation, err := t.group.generation(p)
	if err != nil {
		return classify(err)
	}
	if err := classify(t.write(ctx, outs, p, generation)); err != nil {
		// No commit was asked for, so the transaction can only end aborted. Unless all that was sent has
		// been answered, that is left to the next epoch. The client's own abort hands out the sequence
		// numbers of unanswered records again, and a broker that has those drops the next ones as repeats.
		t.broken = !errors.Is(err, kafka.ErrRebalancing) || !t.producer.current.Load().answered() || t.abort(ctx) != nil
		t.group.noteRefusal(err)
		return err
	}
	if err := t.commit(ctx); err != nil {
		t.broken = true
		return fmt.Errorf("%w: %w", kafka.ErrUnknownOutcome, classify(err))
	}
	return nil
}

func (t *transactor) write(ctx context.Context, outs []*record.Out, p kafka.Positions, generation *rdkafka.ConsumerGroupMetadata) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	if err := t.producer.client.BeginTransaction(); err != nil {
		return err
	}
	d := newDelivery(outs, t.producer.closed)
	t.producer.current.Store(d)
	// A report of its own costs a record a third more, so only those have one whose offsets are needed.
	t.producer.queueAll(ctx, outs, d, func(i int) bool {
		return i+1 == len(outs) || outs[i+1].Topic != outs[i].Topic || outs[i+1].Partition != outs[i].Partition
	})
	// In a failed transaction the other records get no report. So the positions, which a rebalance
	// may well refuse, follow only once all are acknowledged.
	if err := d.wait(ctx, d.failed); hasCode(err, rdkafka.ErrPurgeQueue) {
		// The client purges its queue once the transaction has failed, and says why only to the next call.
		return fmt.Errorf("writing a transaction: %w", cmp.Or(t.producer.client.BeginTransaction(), err))
	} else if err != nil || generation == nil {
		return err
	}
	for i, out := range outs {
		out.Next = max(0, d.reports[i].next)
	}
	if p.Written != nil {
		p.Written()
	}
	return t.producer.addCommits(ctx, p.Commits, generation)
}

func (t *transactor) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.CommitTimeout(t.timeout))
	defer cancel()
	began := time.Now()
	err := resume(ctx, t.producer.client.CommitTransaction)
	// The client repeats a request that has timed out. The first may yet arrive, and must not end a later transaction.
	t.broken = t.broken || time.Since(began) > t.timeout/2
	return err
}

func (t *transactor) abort(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return t.producer.client.AbortTransaction(ctx)
}

// Broken reports whether the transactor must be replaced.
func (t *transactor) Broken() bool { return t.broken }

// Close releases the producer.
func (t *transactor) Close() { t.producer.Close() }

var errHung = errors.New("the client did not find the group's coordinator in time")

// addCommits puts a group's positions into the transaction.
//
// If the coordinator moves just then, the client can miss its deadline and wait
// until one of its connections next opens or closes. The call is then left behind,
// and the producer must be replaced, whose successor aborts the transaction.
func (p *producer) addCommits(ctx context.Context, commits []record.Commit, generation *rdkafka.ConsumerGroupMetadata) error {
	done := make(chan error, 1)
	go func() { done <- p.client.SendOffsetsToTransaction(ctx, offsetsOf(commits), generation) }()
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
