package engine

import (
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/task/partition"
)

// Settle implements topology.Engine, for a listener that is alone in its group. It has settled
// when it has read all there is and stored all that it has done.
func (e *Engine) Settle(ctx context.Context) (progress uint64, _ error) {
	for {
		changed := e.current().set.changed.Next()
		settled, progress := e.settled(ctx)
		if settled {
			return progress, nil
		}
		// Not all that it may wait for is a change to a partition.
		select {
		case <-changed:
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (e *Engine) settled(ctx context.Context) (settled bool, progress uint64) {
	if !e.listener.Switch.Started() {
		return true, 0
	} else if followsPattern(e.listener) {
		if complete := e.matchedAll(ctx); !complete || e.current() == e {
			return complete, 0
		}
		return e.current().settled(ctx)
	}
	ids, complete, err := e.topics.Partitions(ctx)
	all := e.set.find(ids)
	if err != nil || !complete || len(all)*len(e.set.steer) < len(ids) {
		e.topics.LookNow()
		return false, 0
	} else if len(all) == 0 {
		return true, 0
	}
	if clockInterval(e.listener) > 0 && !e.askEnds(ctx, e.cluster.Admin.Bounds, all) {
		return false, 0
	}
	bounds, err := e.cluster.Admin.Bounds(ctx, ids)
	// Asked before and after, since a handler that ends between the two may leave more to do.
	settled = err == nil && !e.Busy() && (e.listener.Positioned == nil || e.positioned.Load()) && !some(all, func(o *assignedPartition) bool {
		progress += o.Saved()
		if o.Phase() != partition.Running || o.WantsEnds() || o.Queueing() || o.Ready() && !e.listener.Switch.Paused() {
			return true
		}
		if o.Unsaved() {
			e.set.commitSoon()
		}
		return o.Unsaved() || slices.ContainsFunc(o.inputs, func(in *input) bool {
			_, behind, room := in.Behind()
			return behind && room || in.Position() < bounds[in.ID].High && !in.stalled
		})
	})
	return settled && !e.Busy(), progress
}

// Quiet reports whether no handler is running, nor about to. Its progress changes whenever a record has finished.
func (e *Engine) Quiet() (quiet bool, progress uint64) {
	e = e.current()
	running, ready := 0, false
	// Both are asked under one lock, since a partition in a run has no other turn ready.
	each(e.set.all(), func(o *assignedPartition) {
		running, ready, progress = running+len(o.Running()), ready || o.Ready(), progress+o.Version()
	})
	return running <= int(e.set.pool.awaiting.Load()) && (!ready || e.listener.Switch.Paused()), progress
}

// Busy implements topology.Engine.
func (e *Engine) Busy() bool { return e.current().set.pool.handling() > 0 }
