package engine

import (
	"context"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/plan"
)

// Ready returns nil once the group is joined, with or without partitions, and
// until the shutdown begins.
func (e *Engine) Ready() error {
	switch {
	case e.running.Err() != nil:
		return fmt.Errorf("listener %s is draining", e.listener.Group)
	case !e.assignment.joined.Load():
		return fmt.Errorf("listener %s has not joined its group", e.listener.Group)
	case e.listener.Start.Equal(plan.Latest) && !e.positioned.Load() && (len(e.set.assigned()) > 0 || e.listener.Broadcast && e.listener.Pattern == ""):
		// A record sent on the word of this probe must not be missed.
		return fmt.Errorf("listener %s has not found the ends of its partitions", e.listener.Group)
	}
	return nil
}

// watchPositions notices when the first partitions know where they start.
func (e *Engine) watchPositions(ctx context.Context) {
	if e.set.changed.await(ctx, math.MaxInt64, func() bool {
		all := e.set.assigned()
		return len(all) > 0 && !some(all, func(o *owned) bool { return o.Phase() != partition.Running || o.startUnsaved })
	}) {
		if e.positioned.Store(true); e.listener.Positioned != nil {
			e.listener.Positioned()
		}
	}
}

// Live returns nil unless the fetcher or the committer is stuck. An outage does
// not count: restarting would not help.
func (e *Engine) Live() error {
	switch {
	case e.polling.overdue():
		return fmt.Errorf("listener %s: the poll loop is stuck", e.listener.Group)
	case e.committing.overdue():
		return fmt.Errorf("listener %s: the committer is stuck", e.listener.Group)
	}
	return nil
}

func (e *Engine) snapshot() metrics.Snapshot {
	s := metrics.Snapshot{Workers: e.settings.Workers, UncommittedEffects: int(e.set.effects.Load())}
	each(e.set.all(), func(o *owned) {
		if s.BusyWorkers += len(o.Running()); !o.assigned.Load() {
			return
		}
		status := metrics.Partition{TopicPartition: o.id, Lag: -1, Loading: o.Phase() < partition.Running || o.high < 0, Paused: o.stalled}
		if held := o.Totals(); !status.Loading {
			saved, _ := o.Saved()
			status.Lag = max(o.high, o.Position(), saved) - saved
			if status.Parked, status.Blocked = o.Parked(); status.Parked > 0 {
				status.Retained = max(0, saved-o.low)
			}
			s.InFlight += held.InFlight + held.Backlog
			s.InFlightBytes += held.InFlightBytes + held.BacklogBytes
			for range o.Waiting() {
				s.Retrying++
			}
		}
		s.Partitions = append(s.Partitions, status)
	})
	return s
}

// notice needs the lock.
func (e *Engine) notice(o *owned) {
	o.Notice(time.Now())
	parked, blocked := o.Parked()
	if blocked && !o.blocked {
		e.log.Error("the partition waits: no more of its stuck keys can be parked", o.fields(zap.Int("parked_keys", parked))...)
	}
	o.blocked = blocked
}

// watchEnds keeps the lag true. Fetches would not do: a paused partition, whose lag matters
// most, has none. It also notes since when handlers run, which saves a clock for each record.
func (e *Engine) watchEnds(ctx context.Context) {
	for pause(ctx, 2*time.Second) {
		for _, o := range e.set.all() {
			o.update(func() { e.notice(o) })
		}
		if all := e.set.assigned(); len(all) > 0 {
			// On an error the last known ends stay, and the clients log the outage.
			bounds, _ := e.cluster.Admin.Bounds(ctx, idsOf(all))
			each(all, func(o *owned) {
				if b, known := bounds[o.id]; known && o.Phase() == partition.Running {
					o.low, o.high = b.Low, b.High
				}
			})
		}
	}
}

// Group is the listener's, as declared.
func (e *Engine) Group() string { return e.listener.Group }
