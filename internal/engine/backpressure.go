package engine

import (
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/kafka"
)

const (
	// patience is how long polling waits for a full partition. Pausing it instead throws away
	// what was prefetched, so that is for one that stays full.
	patience = 100 * time.Millisecond
	// Above highWater records in flight, polling waits up to catchUpTime for busy workers to get
	// down to lowWater. Records that are handled soon are still in the CPU's cache.
	highWater   = 2 * kafka.MaxPollRecords
	lowWater    = highWater / 4
	catchUpTime = 2 * time.Millisecond
	// maxBacklog lets polling go on while a worker is busy with a run.
	maxBacklog = 2 * kafka.MaxPollRecords
)

// allowance is one partition's share of the bytes in flight.
func (f *fetcher) allowance() int { return f.set.maxBytes / max(1, len(f.set.assigned())) }

// isFull reports whether the backlog has reached that many times its limit. It needs the lock.
func isFull(in *input, times, allowance int) bool {
	records, bytes := in.Backlog()
	if n := len(in.of.inputs); n > 1 {
		// Fetchers come to a partition at different times, so one input may have to wait long for another.
		return records > 0 && bytes >= allowance/(n+1)
	}
	return records >= times*maxBacklog || records > 0 && bytes >= times*min(kafka.MaxPollBytes, allowance)
}

// waitForRoom applies back-pressure, and returns how many records to poll.
func (f *fetcher) waitForRoom(ctx context.Context) (limit int) {
	s := f.set
	if s.inFlight.Load() > highWater && s.pool.backedUp() {
		s.changed.Await(ctx, catchUpTime, func() bool { return s.inFlight.Load() <= lowWater || !s.pool.backedUp() })
	}
	if f.waitForBytes(ctx); len(f.full) == 0 {
		return kafka.MaxPollRecords
	}
	s.changed.Await(ctx, patience, func() bool {
		return !someInput(f.full, func(in *input) bool { records, _ := in.Backlog(); return records > 0 && in.of.NeedsRoom() })
	})
	// While work is waiting for a worker, other partitions' records would help no one.
	times, allowance := 4, f.allowance()
	if ctx.Err() == nil && s.pool.spare() {
		times = 1
	}
	f.full = slices.DeleteFunc(f.full, func(in *input) (settled bool) {
		in.of.update(func() {
			in.stalled = in.stalled || isFull(in, times, allowance)
			settled = in.stalled || !isFull(in, 1, allowance)
		})
		return settled
	})
	if len(f.full) > 0 {
		// Just enough to stay in the group and to hear of a rebalance.
		return 1
	}
	return kafka.MaxPollRecords
}

// waitForBytes waits while the listener as a whole is full. If it stays so, the records that are
// not in flight go, to be fetched again: stuck partitions must not keep the others' room.
func (f *fetcher) waitForBytes(ctx context.Context) {
	s := f.set
	if held := s.heldBytes.Load(); held < int64(s.maxBytes) {
		f.stuckBytes = min(f.stuckBytes, held)
		return
	}
	noWorse := s.changed.Await(ctx, patience, func() bool { return s.heldBytes.Load() <= max(int64(s.maxBytes)-1, f.stuckBytes) })
	if ctx.Err() != nil || noWorse && (len(s.joined) == 0 || s.heldBytes.Load() < int64(s.maxBytes)) {
		return
	}
	for _, o := range s.assigned() {
		in, shed := o.inputs[f.index], false
		o.update(func() {
			// A backlog that waits for another input must never keep the room which that one needs.
			if records, _ := in.Backlog(); records > 0 && (!noWorse || !o.NeedsRoom()) {
				in.Shed()
				in.stalled, shed = true, true
			}
		})
		if shed {
			f.follower.Pause(in.ID)
			f.interrupt()
		}
	}
	f.stuckBytes = s.heldBytes.Load()
}
