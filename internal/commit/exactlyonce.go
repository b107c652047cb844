package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
)

const (
	// firstTransactionBytes is the limit until transactions have shown what the link takes.
	firstTransactionBytes = 4 << 20
	// maxStretch is how far the timeout may grow for effects that cannot be split, up to
	// maxTransactionTimeout, which is the most that brokers allow by default.
	maxStretch            = 32
	maxTransactionTimeout = 15 * time.Minute
)

// ExactlyOnce stores each batch in one transaction. Former owners are fenced by the group's
// generation, so safety does not rest on the transactional id. That is named after one of the
// replica's partitions, so that its next owner can end a transaction which a crash has left open.
//
// A transaction is bounded by bytes, and the bound follows the time that transactions take. So
// one always gets through, however slow the link.
type ExactlyOnce struct {
	member kafka.Member
	// lowest returns the replica's first partition, and whether it has any.
	lowest func() (record.TopicPartition, bool)
	group  string
	// home is the partition that the transactor is named after.
	home   record.TopicPartition
	topics []*record.Topic
	// timeout is the setting, and stretched what is in force.
	timeout, stretched time.Duration
	maxBytes           int
	transactor         kafka.Transactor
}

// NewExactlyOnce takes all the topics that its transactions will write to.
func NewExactlyOnce(member kafka.Member, lowest func() (record.TopicPartition, bool), group string, topics []*record.Topic, timeout time.Duration) *ExactlyOnce {
	return &ExactlyOnce{member: member, lowest: lowest, group: group, topics: topics, timeout: timeout, stretched: timeout, maxBytes: firstTransactionBytes}
}

// Prepare starts a new epoch if the last transactor was given up. That also keeps a delayed
// request of the old one from ending a later transaction.
func (x *ExactlyOnce) Prepare(ctx context.Context) error {
	home, has := x.lowest()
	if x.transactor != nil && x.home == home {
		return nil
	}
	if x.Close(); !has {
		return nil
	}
	x.home = home
	// A new one after each timeout, in case it is the client that is stuck.
	ctx, cancel := context.WithTimeout(ctx, x.timeout)
	defer cancel()
	transactor, err := x.member.NewTransactor(ctx, x.idOf(x.home), kafka.ProducerOptions{Topics: x.topics, Timeout: x.stretched})
	switch {
	case err == nil:
		x.transactor = transactor
		return nil
	case errors.Is(err, kafka.ErrInvalid) && x.stretched > x.timeout:
		x.stretched = x.timeout
		return errors.New("one record's effects need a longer transaction than the brokers allow: " + err.Error())
	}
	return fmt.Errorf("starting transactions as %s: %w", x.idOf(x.home), err)
}

func (x *ExactlyOnce) idOf(id record.TopicPartition) string {
	return fmt.Sprintf("%s-%s-%d", x.group, id.Topic, id.Partition)
}

// Fence ends the transaction of a partition's last owner, if it was named after that partition.
// Otherwise the broker would, but only after its timeout. Any goroutine may call it.
func (x *ExactlyOnce) Fence(ctx context.Context, id record.TopicPartition) {
	if home, _ := x.lowest(); id == home {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, x.timeout)
	defer cancel()
	if t, err := x.member.NewTransactor(ctx, x.idOf(id), kafka.ProducerOptions{Timeout: x.timeout}); err == nil {
		t.Close()
	}
}

// Limits implements [Guarantee].
func (x *ExactlyOnce) Limits() Limits {
	return Limits{Bytes: x.maxBytes, Timeout: longestStore(x.stretched)}
}

// longestStore covers starting an epoch, writing and committing.
func longestStore(timeout time.Duration) time.Duration {
	return 2*timeout + kafka.CommitTimeout(timeout)
}

// Store implements [Guarantee].
func (x *ExactlyOnce) Store(ctx context.Context, b Batch) (written bool, err error) {
	if x.transactor == nil {
		return false, kafka.ErrRebalancing
	}
	began, timeout := time.Now(), x.stretched
	err = x.transactor.Commit(ctx, b.Outs, b.Positions)
	if x.adapt(b.Bytes, time.Since(began), err == nil); x.transactor.Broken() || x.stretched != timeout {
		x.Close()
	}
	return err == nil, err
}

// adapt aims at transactions that take two thirds of the timeout at most.
func (x *ExactlyOnce) adapt(bytes int, took time.Duration, succeeded bool) {
	aim := x.stretched * 2 / 3
	// This much would have been on time if only the bytes took time. Round trips take some too,
	// so as an increase it is safe, and as a decrease it may have to be repeated.
	fits := int(min(float64(bytes)*min(2, float64(aim)/float64(took+1)), 1<<30))
	switch timedOut := !succeeded && took >= x.stretched/2; {
	case timedOut && bytes > max(x.maxBytes, 4*partition.MinCut):
		x.stretched = min(2*x.stretched, maxStretch*x.timeout, maxTransactionTimeout)
	case timedOut:
		x.maxBytes = max(min(x.maxBytes, bytes)/4, partition.MinCut)
	case succeeded && took > aim:
		x.maxBytes = max(min(x.maxBytes, fits), partition.MinCut)
	case succeeded:
		if x.maxBytes = max(x.maxBytes, fits); took < x.timeout/8 {
			x.stretched = x.timeout
		}
	}
}

// Close implements [Guarantee].
func (x *ExactlyOnce) Close() {
	if x.transactor != nil {
		x.transactor.Close()
		x.transactor = nil
	}
}
