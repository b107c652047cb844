package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/task/partition"
	"github.com/headwater/headwater/internal/wait"
)

// committer makes finished work durable. Workers do not stop for it. A failed attempt leaves the
// partitions as they are, so the next one sends the same effects and any new ones.
type committer struct {
	reporter
	set       *partitions
	guarantee commit.Guarantee
	interval  time.Duration
	watchdog  *wait.Watchdog
	// changelog is nil without state.
	changelog *record.Topic
	clusters  *cluster.Set
	// committing is held for the length of a commit.
	committing wait.Semaphore
	// first goes round the partitions, so that each gets to be first in a commit that is full.
	first int
}

// cut is one partition's share of a commit.
type cut struct {
	partition.Cut
	of  *assignedPartition
	own *ownership
	// histories are those of the inputs.
	histories []source.History
	// noteAhead has the changelog say how far the inputs are, even if no state has changed.
	noteAhead bool
	// state has the records for the changelog.
	state []*record.Out
	// steps is nil unless the listener has state and a database.
	steps *changelog.Steps
}

func (c *committer) run(ctx context.Context) {
	defer c.watchdog.Excuse()
	defer c.guarantee.Close()
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	for delay, more := time.Duration(0), false; clock.Sleep(ctx, delay); {
		c.watchdog.Expect(time.Minute + c.interval)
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
		return clock.Backoff{First: 10 * time.Millisecond, Max: 250 * time.Millisecond}.After(last)
	}
	c.log.Warn("commit failed; retrying", zap.Error(err))
	return clock.Backoff{First: 20 * time.Millisecond, Max: time.Second}.After(last)
}

// commit reports whether it has left some effects for the next.
func (c *committer) commit(ctx context.Context, positions bool) (more bool, _ error) {
	if !c.committing.Acquire(ctx) {
		return false, ctx.Err()
	}
	defer c.committing.Release()
	c.watchdog.Excuse()
	if err := c.guarantee.Prepare(ctx); err != nil {
		return false, err
	}
	limits := c.guarantee.Limits()
	cuts, more := c.cut(limits.Bytes, positions)
	if len(cuts) == 0 {
		return false, nil
	}
	if err := checkpoint(ctx, cuts); err != nil {
		return false, err
	}
	if limits.Timeout > 0 {
		c.watchdog.Expect(time.Minute + limits.Timeout)
	}
	if !limits.Singly {
		return more, c.store(ctx, cuts, positions)
	}
	var err error
	for one := range slices.Chunk(cuts, 1) {
		c.watchdog.Expect(time.Minute + limits.Timeout)
		err = errors.Join(err, c.store(ctx, one, positions))
	}
	return more, err
}

// store makes one batch of the cuts.
func (c *committer) store(ctx context.Context, cuts []cut, positions bool) error {
	var b commit.Batch
	b.Owned = func() bool { return !slices.ContainsFunc(cuts, func(c cut) bool { return c.own.held.Err() != nil }) }
	for i := range cuts {
		cut := &cuts[i]
		var err error
		if cut.state, err = cut.encodeState(c.changelog); err != nil {
			c.halt(err)
			return err
		}
		cut.state = cut.withNote(cut.state)
		if b.Outs, b.Bytes = append(append(b.Outs, cut.Outs...), cut.state...), b.Bytes+cut.Bytes; positions {
			b.Commits = append(b.Commits, cut.Commits()...)
		}
		if len(cut.Outs) > 0 {
			b.Held = append(b.Held, cut.own.held)
		}
	}
	b.Outs = append(b.Outs, c.marks(cuts)...)
	if b.Written = func() { stamp(b.Commits, cuts) }; positions {
		b.Written()
	}
	began := time.Now()
	written, err := c.guarantee.Store(ctx, b)
	tooLarge := errors.Is(err, kafka.ErrTooLarge)
	c.sent(ctx, c.clusters, b.Outs, written, err)
	c.count(b, err)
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
	return err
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
		cuts, room, more = append(cuts, cut{Cut: next, of: o, own: o.own, histories: o.histories(), noteAhead: o.own.noteAhead || next.Note() != nil}), room-next.Bytes, more || next.Partial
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
			o.startUnsaved, o.own.noteAhead, o.inputs[0].history.Origin.ChangelogEnd = false, false, c.changelogEnd()
			for _, in := range o.inputs {
				in.rewound = record.NoOffset
			}
		case written:
			o.Written(c.Cut)
		}
	})
}

func (c *committer) count(b commit.Batch, err error) {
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

// sent counts the effects that are written. After a refusal for size it reads their topics' limits again, since someone has lowered one.
func (r reporter) sent(ctx context.Context, clusters *cluster.Set, outs []*record.Out, written bool, err error) {
	counts := map[*record.Topic]int{}
	for _, out := range outs {
		counts[out.Topic]++
	}
	for topic, n := range counts {
		if written {
			r.metrics.Written.WithLabelValues(topic.Name).Add(float64(n))
		} else if errors.Is(err, kafka.ErrTooLarge) {
			if err := clusters.Named(topic.Cluster).Relearn(ctx, topic); err != nil {
				r.log.Warn("reading a topic's limits", zap.Error(err))
			}
		}
	}
}

// awaitIdle returns once the commit in progress, if any, has ended.
func (c *committer) awaitIdle(ctx context.Context) bool {
	if !c.committing.Acquire(ctx) {
		return false
	}
	c.committing.Release()
	return true
}
