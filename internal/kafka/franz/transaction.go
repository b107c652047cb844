package franz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// transactor implements [kafka.Transactor]. The library can add offsets only to a transaction
// of the group's own client, so that part is made of plain requests.
type transactor struct {
	connector *connector
	producer  *producer
	// group is empty in an [atomicProducer]. generationOf finds what it is shown with positions.
	group        string
	generationOf func(kafka.Positions) (generation, error)
	id           string
	timeout      time.Duration

	producerID int64
	epoch      int16
	broken     atomic.Bool
}

// NewTransactor starts a new epoch of a transactional id.
func (m *member) NewTransactor(ctx context.Context, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	t, err := newTransactor(ctx, m.connector, id, o)
	if err != nil {
		return nil, err
	}
	t.group, t.generationOf = m.group.Name, m.generationOf
	return t, nil
}

// NewTransactor starts a new epoch of a transactional id, outside the group.
func (c Client) NewTransactor(ctx context.Context, config kafka.Config, group, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	p, err := c.NewAtomicProducer(ctx, config, id, o)
	if err != nil {
		return nil, err
	}
	t := p.(atomicProducer).transactor
	t.group, t.generationOf = group, func(p kafka.Positions) (generation, error) {
		if !p.Owned() {
			return generation{}, errLost
		}
		return generation{number: -1}, nil
	}
	return t, nil
}

func newTransactor(ctx context.Context, c *connector, id string, o kafka.ProducerOptions) (_ *transactor, err error) {
	t := &transactor{connector: c, id: id, timeout: o.Timeout}
	t.producer, err = newProducer(c, o, kgo.TransactionalID(id), kgo.TransactionTimeout(o.Timeout), kgo.WithHooks(t),
		// A commit that a silent coordinator has swallowed must be sent again in time.
		kgo.RequestTimeoutOverhead(min(c.socketTimeout, max(time.Second, o.Timeout))))
	if err != nil {
		return nil, err
	}
	for failures := 1; ; failures++ {
		if t.producerID, t.epoch, err = t.producer.client.ProducerID(ctx); err == nil {
			return t, nil
		}
		refused, fromBroker := errors.AsType[*kerr.Error](err)
		if c.Fatal(classify(err)) || fromBroker && !passes(refused) || !clock.Sleep(ctx, c.backoff(failures)) {
			t.Close()
			return nil, classify(err)
		}
	}
}

// OnBrokerE2E is the library's hook. A request without an answer may still arrive, and act on a
// later transaction, even if the library's next try succeeds. A new epoch rules that out.
func (t *transactor) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	if e2e.Err() != nil && (key == kmsg.EndTxn.Int16() || key == kmsg.TxnOffsetCommit.Int16()) {
		t.broken.Store(true)
	}
}

// Commit stores the records and the positions in one transaction.
func (t *transactor) Commit(ctx context.Context, outs []*record.Out, p kafka.Positions) error {
	g, err := t.generationOf(p)
	if err != nil || len(outs)+len(p.Commits) == 0 {
		return err
	}
	if err := t.write(ctx, outs, p, g); err != nil {
		// No commit was asked for, so the transaction can only end aborted. Unless all that
		// was sent has been answered, that is left to the next epoch.
		if !errors.Is(err, kafka.ErrRebalancing) || t.end(ctx, len(outs) > 0, kgo.TryAbort) != nil {
			t.broken.Store(true)
		}
		return err
	}
	if err := t.end(ctx, len(outs) > 0, kgo.TryCommit); err != nil {
		t.broken.Store(true)
		return fmt.Errorf("%w: %w", kafka.ErrUnknownOutcome, classify(err))
	}
	return nil
}

func (t *transactor) write(ctx context.Context, outs []*record.Out, p kafka.Positions, g generation) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	if len(outs) > 0 {
		if err := t.producer.client.BeginTransaction(); err != nil {
			return err
		}
	}
	d, err := t.producer.write(ctx, outs)
	if err != nil {
		return err
	}
	for i, out := range outs {
		out.Next = max(0, d.next[i].Load())
	}
	if len(p.Commits) == 0 {
		return nil
	} else if p.Written != nil {
		p.Written()
	}
	if err := t.retry(ctx, t.addGroup); err != nil {
		return fmt.Errorf("adding the group to a transaction: %w", classify(err))
	}
	return classify(t.retry(ctx, func(ctx context.Context) error { return t.addCommits(ctx, p.Commits, g) }))
}

func (t *transactor) addGroup(ctx context.Context) error {
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Group = t.id, t.producerID, t.epoch, t.group
	response, err := request.RequestWith(ctx, t.producer.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (t *transactor) addCommits(ctx context.Context, commits []record.Commit, g generation) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.id, t.producerID, t.epoch
	request.Group, request.MemberID, request.InstanceID, request.Generation = t.group, g.memberID, g.instanceID, g.number
	for topic, commits := range commitsByTopic(commits) {
		of := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
		for _, c := range commits {
			position := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			position.Partition, position.Offset, position.LeaderEpoch, position.Metadata = c.Partition, c.Offset, c.Epoch.Number(), &c.Metadata
			of.Partitions = append(of.Partitions, position)
		}
		request.Topics = append(request.Topics, of)
	}
	response, err := request.RequestWith(ctx, t.producer.client)
	if err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err = cmp.Or(err, refusedCommit(topic.Topic, p.Partition, p.ErrorCode))
		}
	}
	return err
}

// end goes through the library only if there were records. Of other transactions it knows nothing.
func (t *transactor) end(ctx context.Context, withRecords bool, how kgo.TransactionEndTry) error {
	timeout := t.timeout
	if how == kgo.TryCommit {
		timeout = kafka.CommitTimeout(timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if withRecords {
		return t.producer.client.EndTransaction(ctx, how)
	}
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = t.id, t.producerID, t.epoch, bool(how)
	return t.retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, t.producer.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// retry repeats a request while the coordinator is busy, as it is right after each transaction.
func (t *transactor) retry(ctx context.Context, request func(context.Context) error) error {
	for failures := 1; ; failures++ {
		if err := request(ctx); !passes(err) || !clock.Sleep(ctx, t.connector.backoff(failures)) {
			return err
		}
	}
}

func passes(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// Broken reports whether the transactor must be replaced.
func (t *transactor) Broken() bool { return t.broken.Load() }

// Close releases the producer.
func (t *transactor) Close() { t.producer.Close() }
