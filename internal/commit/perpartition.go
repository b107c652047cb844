package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// PerPartition is exactly once outside a group. With no generation to fence a former owner, each
// partition has a transactional id of its own. A new epoch of that begins before its commit is read, and at
// no other time: a partition whose transactor has failed may have a new owner, and must be loaded again.
type PerPartition struct {
	member  kafka.Member
	group   string
	topics  []*record.Topic
	timeout time.Duration

	mu   sync.Mutex
	each map[record.TopicPartition]*transactions
}

// transactions are one partition's.
type transactions struct {
	*ExactlyOnce
	// ownership ends when the partition is next given up. lostAt is when the last one did, and pause how long this one had to wait.
	ownership <-chan struct{}
	lostAt    time.Time
	pause     time.Duration
}

// Processes that fenced each other before their handlers had ended would never commit. So the wait before a
// new ownership grows until there has been none for a while.
var fencedBackoff = clock.Backoff{First: 500 * time.Millisecond, Max: time.Minute}

func (x *transactions) noteLoss() {
	if time.Since(x.lostAt) > max(time.Minute, 4*x.pause) {
		x.pause = 0
	}
	x.lostAt, x.pause = time.Now(), fencedBackoff.After(x.pause)
}

// NewPerPartition takes all the topics that its transactions will write to.
func NewPerPartition(member kafka.Member, group string, topics []*record.Topic, timeout time.Duration) *PerPartition {
	return &PerPartition{member: member, group: group, topics: topics, timeout: timeout, each: map[record.TopicPartition]*transactions{}}
}

// Own fences a partition's former owners, and ends their transactions. The context is that of the ownership.
// Any goroutine may call it, while no commit has the partition.
func (p *PerPartition) Own(ctx context.Context, id record.TopicPartition) error {
	p.mu.Lock()
	x := p.each[id]
	delete(p.each, id)
	p.mu.Unlock()
	if x == nil {
		x = &transactions{ExactlyOnce: NewExactlyOnce(p.member, func() (record.TopicPartition, bool) { return id, true }, p.group, p.topics, p.timeout)}
	} else if x.ownership != ctx.Done() {
		x.noteLoss()
	}
	x.ownership = ctx.Done()
	x.Close()
	clock.Sleep(ctx, time.Until(x.lostAt.Add(x.pause+rand.N(x.pause+1))))
	err := x.Prepare(ctx)
	p.mu.Lock()
	late := ctx.Err()
	if late == nil {
		p.each[id] = x
	}
	if p.mu.Unlock(); late != nil {
		x.Close()
	}
	return cmp.Or(late, err)
}

// Prepare implements [Guarantee].
func (*PerPartition) Prepare(context.Context) error { return nil }

// Limits implements [Guarantee].
func (p *PerPartition) Limits() Limits {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := Limits{Bytes: firstTransactionBytes, Timeout: longestStore(p.timeout), Singly: true}
	for _, x := range p.each {
		all.Bytes, all.Timeout = min(all.Bytes, x.Limits().Bytes), max(all.Timeout, x.Limits().Timeout)
	}
	return all
}

// Store implements [Guarantee].
func (p *PerPartition) Store(ctx context.Context, b Batch) (written bool, err error) {
	id := b.Commits[0].TopicPartition
	p.mu.Lock()
	x := p.each[id]
	p.mu.Unlock()
	if err = errors.New("its producer was given up"); x != nil && x.transactor != nil {
		if written, err = x.Store(ctx, b); err == nil || x.transactor != nil {
			return written, err
		}
	}
	return false, kafka.WithKind(kafka.ErrUnknownOutcome, fmt.Errorf("loading %s again, which another process may have taken: %w", id, err))
}

// Close implements [Guarantee].
func (p *PerPartition) Close() {
	p.mu.Lock()
	closing := p.each
	p.each = map[record.TopicPartition]*transactions{}
	p.mu.Unlock()
	for _, x := range closing {
		x.Close()
	}
}
