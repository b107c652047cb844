package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/task/partition"
)

// committer makes finished work durable. Workers do not stop for it. A failed attempt leaves the
// partitions as they are, so the next one sends the same effects and any new ones.
type committer struct {
	reporter
	set       *partitions
	guarantee guarantee
	interval  time.Duration
	watchdog  *watchdog
	// changelog is nil without state.
	changelog *record.Topic
	// relearn reads a topic's limits again.
	relearn func(context.Context, *record.Topic) error
	// committing is held for the length of a commit.
	committing semaphore
	// first goes round the partitions, so that each gets to be first in a commit that is full.
	first int
}

// cut is one partition's share of a commit.
type cut struct {
	partition.Cut
	of  *assignedPartition
	own *ownership
	// histories are those of the inputs.
	histories []history
	noteAhead bool
	// state has the records for the changelog.
	state []*record.Out
	// steps is nil unless the listener has state and a database.
	steps *changelog.Steps
}

func (c *committer) run(ctx context.Context) {
	defer c.watchdog.excuse()
	defer c.guarantee.close()
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	for delay, more := time.Duration(0), false; clock.Sleep(ctx, delay); {
		c.watchdog.expect(time.Minute + c.interval)
		positions := true
		if delay == 0 && !more {
			select {
			case <-ticker.C:
			case <-c.set.commitNow:
				positions = c.set.listener.ExactlyOnce
			case <-ctx.Done():
				return
			}
		}
		var err error
		more, err = c.commit(ctx, c.set.flush.Swap(false) || positions)
		if ctx.Err() == nil {
			delay = c.backOff(err, delay)
		}
	}
}

func (c *committer) backOff(err error, last time.Duration) time.Duration {
	switch {
	case err == nil:
		return 0
	case c.fatal(err):
		c.halt(err)
		return time.Second
	case errors.Is(err, kafka.ErrRebalancing):
		c.log.Debug("a rebalance overtook the commit; retrying", zap.Error(err))
		return min(max(2*last, 10*time.Millisecond), 250*time.Millisecond)
	}
	c.log.Warn("commit failed; retrying", zap.Error(err))
	return min(max(2*last, 20*time.Millisecond), time.Second)
}

// commit reports whether it has left some effects for the next.
func (c *committer) commit(ctx context.Context, positions bool) (more bool, _ error) {
	if !c.committing.acquire(ctx) {
		return false, ctx.Err()
	}
	defer c.committing.release()
	c.watchdog.excuse()
	if err := c.guarantee.prepare(ctx); err != nil {
		return false, err
	}
	limit, timeout := c.guarantee.limits()
	cuts, more := c.cut(limit, positions)
	if len(cuts) == 0 {
		return false, nil
	}
	if err := checkpoint(ctx, cuts); err != nil {
		return false, err
	}
	if timeout > 0 {
		c.watchdog.expect(time.Minute + timeout)
	}
	b := batch{cuts: cuts}
	b.Owned = func() bool { return !slices.ContainsFunc(cuts, func(c cut) bool { return c.own.held.Err() != nil }) }
	for i := range cuts {
		cut := &cuts[i]
		var err error
		if cut.state, err = cut.encodeState(c.changelog); err != nil {
			c.halt(err)
			return false, err
		}
		if b.outs, b.bytes = append(append(b.outs, cut.Outs...), cut.state...), b.bytes+cut.Bytes; positions {
			b.Commits = append(b.Commits, cut.Commits()...)
		}
	}
	if b.Written = b.stamp; positions {
		b.stamp()
	}
	began := time.Now()
	written, err := c.guarantee.store(ctx, b)
	tooLarge := errors.Is(err, kafka.ErrTooLarge)
	if tooLarge {
		c.relearnLimits(ctx, b.outs)
	}
	c.count(b, written, err)
	for _, cut := range cuts {
		// An effect that its topic no longer accepts would fail every attempt. Handled again,
		// its record fails alone.
		hopeless := tooLarge && slices.ContainsFunc(slices.Concat(cut.Outs, cut.state), func(o *record.Out) bool { return !o.Stored && o.Check() != nil })
		if err == nil && cut.own.store != nil {
			cut.own.store.Committed(cut.Changes, cut.state, began)
		}
		if err == nil && positions {
			cut.own.inbox.committed(cut)
		}
		cut.conclude(written, positions && err == nil, hopeless || errors.Is(err, kafka.ErrUnknownOutcome))
	}
	return more, err
}

// cut takes as much as one commit may hold, and at least one partition's smallest cut.
func (c *committer) cut(limit int, positions bool) (cuts []cut, more bool) {
	all, room := c.set.assigned(), limit
	c.first = (c.first + 1) % max(1, len(all))
	each(slices.Concat(all[c.first:], all[:c.first]), func(o *assignedPartition) {
		if !o.Unsaved() || !positions && o.Totals().Effects == 0 {
			return
		}
		next := o.Cut(room)
		if next.Bytes > max(0, room) && room < limit {
			more = true
			return
		}
		cuts, room, more = append(cuts, cut{Cut: next, of: o, own: o.own, histories: o.histories(), noteAhead: o.own.noteAhead}), room-next.Bytes, more || next.Partial
	})
	return cuts, more
}

// conclude drops the partition where memory can no longer be trusted to match Kafka.
func (c cut) conclude(written, committed, drop bool) {
	o := c.of
	o.update(func() {
		switch {
		case !o.Holds(c.Cut):
		case drop:
			o.drop()
		case committed:
			o.Written(c.Cut)
			o.Committed(c.Cut)
			o.startUnsaved, o.own.noteAhead, o.inputs[0].history.origin.ChangelogEnd = false, false, c.changelogEnd()
			for _, in := range o.inputs {
				in.rewound = record.NoOffset
			}
		case written:
			o.Written(c.Cut)
		}
	})
}

func (c *committer) count(b batch, written bool, err error) {
	if written {
		for topic, n := range countByTopic(b.outs) {
			c.metrics.Written.WithLabelValues(topic.Name).Add(float64(n))
		}
	}
	switch {
	case errors.Is(err, kafka.ErrUnknownOutcome):
		c.metrics.Commits.WithLabelValues("unknown").Inc()
	case errors.Is(err, kafka.ErrRebalancing):
		c.metrics.Commits.WithLabelValues("rebalancing").Inc()
	case err != nil:
		c.metrics.Commits.WithLabelValues("failed").Inc()
	case len(b.Commits) > 0:
		c.metrics.Commits.WithLabelValues("ok").Inc()
	}
}

func countByTopic(outs []*record.Out) map[*record.Topic]int {
	counts := map[*record.Topic]int{}
	for _, out := range outs {
		counts[out.Topic]++
	}
	return counts
}

// relearnLimits follows a refusal for size: someone has lowered a topic's limit.
func (c *committer) relearnLimits(ctx context.Context, outs []*record.Out) {
	for topic := range countByTopic(outs) {
		if err := c.relearn(ctx, topic); err != nil {
			c.log.Warn("reading a topic's limits", zap.Error(err))
		}
	}
}

// awaitIdle returns once the commit in progress, if any, has ended.
func (c *committer) awaitIdle(ctx context.Context) bool {
	if !c.committing.acquire(ctx) {
		return false
	}
	c.committing.release()
	return true
}
