package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ByKey, as a record's partition, leaves the choice to its key, as Java clients make it.
const ByKey int32 = -1

// Producer returns a client whose batches fit a topic of that configuration.
func (c *Cluster) Producer(config TopicConfig, options ...kgo.Opt) (*kgo.Client, error) {
	const least, most = 512, 64 << 20
	return c.newClient(append(options,
		kgo.ProducerBatchMaxBytes(int32(min(max(config.MaxBytes(), least), most))),
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(partitioner)),
	)...)
}

func partitioner(topic string) func(*kgo.Record, int) int {
	java, turn := kgo.StickyKeyPartitioner(nil).ForTopic(topic), time.Now().Nanosecond()
	return func(r *kgo.Record, partitions int) int {
		switch {
		case r.Partition != ByKey:
			return int(r.Partition)
		case r.Key != nil:
			return java.Partition(r, partitions)
		default:
			// One partition for the whole run keeps records without a key in order.
			return turn % partitions
		}
	}
}

// Write produces records, and returns their results once all have one.
func (c *Cluster) Write(ctx context.Context, producer *kgo.Client, records []*kgo.Record) (results kgo.ProduceResults, err error) {
	err = c.Within(ctx, func(ctx context.Context) error {
		// An idempotent producer outwaits its context once a batch has been sent.
		defer context.AfterFunc(ctx, producer.Close)()
		results = producer.ProduceSync(ctx, records...)
		return results.FirstErr()
	})
	return results, err
}

// ErrFenced says that a later run has taken over the transactional id.
var ErrFenced = errors.New("another run has taken over, or the transaction timed out")

// Transactor is the one holder of a transactional id.
type Transactor struct {
	*kgo.Client
	// ID is the transactional id, with the prefix.
	ID      string
	cluster *Cluster
}

// TakeOver returns once every earlier holder of the id is fenced, and its
// transaction has ended one way or the other.
func (c *Cluster) TakeOver(ctx context.Context, id string, timeout time.Duration, config TopicConfig) (*Transactor, error) {
	client, err := c.Producer(config, kgo.TransactionalID(c.Full(id)), kgo.TransactionTimeout(timeout))
	if err != nil {
		return nil, err
	}
	err = c.Within(ctx, func(ctx context.Context) error {
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("take transactional id %s: %w", c.Full(id), err)
	}
	return &Transactor{client, c.Full(id), c}, nil
}

// Transact commits what work writes, or none of it. After an error the
// Transactor must not be used again: the client would win its id back, although
// its caller's knowledge is stale by then.
//
// An interrupt does not cut work short, because a transaction left open holds
// up the topic's readers until it times out.
func (t *Transactor) Transact(ctx context.Context, work func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	end := func(how kgo.TransactionEndTry) error {
		return t.cluster.Within(ctx, func(ctx context.Context) error { return t.EndTransaction(ctx, how) })
	}
	err := t.BeginTransaction()
	if err == nil {
		if err = work(ctx); err == nil {
			err = end(kgo.TryCommit)
		} else if !fenced(err) {
			_ = end(kgo.TryAbort) // otherwise its timeout aborts it
		}
	}
	if fenced(err) {
		return ErrFenced
	}
	return err
}

func fenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidTxnState)
}
