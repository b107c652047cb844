package engine

import (
	"context"
	"fmt"
	"math"

	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/task/partition"
)

// Ready returns nil once the group is joined, with or without partitions, and
// until the shutdown begins. A listener that waits to be started is ready too.
func (e *Engine) Ready() error {
	e = e.current()
	switch missing := e.missing.Load(); {
	case e.running.Err() != nil:
		return fmt.Errorf("listener %s is draining", e.listener.Group)
	case !e.listener.Switch.Started():
	case missing != nil:
		return fmt.Errorf("listener %s: %w", e.listener.Group, *missing)
	case e.warming.Load():
		return fmt.Errorf("listener %s is warming up its copy of the state", e.listener.Group)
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
	if e.set.changed.Await(ctx, math.MaxInt64, func() bool {
		all := e.set.assigned()
		return len(all) > 0 && !some(all, func(o *assignedPartition) bool { return o.Phase() != partition.Running || o.startUnsaved })
	}) {
		if e.positioned.Store(true); e.listener.Positioned != nil {
			e.listener.Positioned()
		}
	}
}

// Live returns nil unless the fetcher or the committer is stuck. An outage does
// not count: restarting would not help.
func (e *Engine) Live() error {
	e = e.current()
	switch {
	case e.pollingOverdue():
		return fmt.Errorf("listener %s: the poll loop is stuck", e.listener.Group)
	case e.committing.Overdue():
		return fmt.Errorf("listener %s: the committer is stuck", e.listener.Group)
	}
	return nil
}

func (e *Engine) pollingOverdue() (overdue bool) {
	for i := range e.polling {
		overdue = overdue || e.polling[i].Overdue()
	}
	return overdue
}

func (e *Engine) snapshot() metrics.Snapshot {
	s := metrics.Snapshot{Workers: e.settings.Workers, BusyWorkers: e.set.pool.handling(), UncommittedEffects: int(e.set.effects.Load())}
	s.Watermark = e.watermarkMetrics()
	each(e.set.all(), func(o *assignedPartition) {
		if !o.assigned.Load() {
			return
		}
		held := o.Totals()
		s.InFlight += held.InFlight + held.Backlog
		s.InFlightBytes += held.InFlightBytes + held.BacklogBytes
		for range o.Waiting() {
			s.Retrying++
		}
		// In partition order, to wait behind a stuck record is what was asked for.
		blocked := o.Blocked() && e.listener.Order != plan.ByPartition
		for _, in := range o.inputs {
			status := metrics.Partition{TopicPartition: in.ID, Lag: -1, Loading: o.Phase() < partition.Running || in.high < 0, Paused: in.stalled}
			if !status.Loading {
				status.Lag = max(in.high, in.Position(), in.Saved()) - in.Settled()
				if status.Parked, status.Blocked = in.Parked(), blocked; status.Parked > 0 {
					status.Retained = max(0, in.Saved()-in.low)
				}
			}
			s.Partitions = append(s.Partitions, status)
		}
	})
	return s
}

// Group is the listener's, as declared.
func (e *Engine) Group() string { return e.listener.Group }
