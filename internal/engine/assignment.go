package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
	"github.com/headwater/headwater/internal/wait"
)

// Fractions of the shutdown timeout, counted from its start. A revoke has the same first two. The
// rest is for stopping what the handlers depend on.
const (
	handlersFraction = 0.6
	commitFraction   = 0.75
	closeFraction    = 0.85
)

func fraction(of time.Duration, part float64) time.Duration { return time.Duration(float64(of) * part) }

// assignment follows the group: it has the partitions that come loaded, and drains those that go.
type assignment struct {
	reporter
	set *partitions
	// life outlasts the shutdown's drain.
	life context.Context
	// shutdownTimeout and revokeTimeout are the times for a drain.
	shutdownTimeout, revokeTimeout time.Duration
	// awaitCommit returns once the commit in progress has ended. forget follows a revoke.
	awaitCommit func(context.Context) bool
	forget      func()
	// standbys is nil unless the replica keeps any.
	standbys *standbys

	joined atomic.Bool
	// stopping is when the shutdown began.
	stopping atomic.Pointer[time.Time]

	// hooks is held while one runs, and guards announced: the partitions that they know as assigned.
	hooks     wait.Semaphore
	announced []record.TopicPartition
}

// run has the dropped partitions loaded, together, until ctx ends.
func (a *assignment) run(ctx context.Context, load func([]loading)) {
	for {
		select {
		case <-a.set.dropped:
		case <-ctx.Done():
			return
		}
		var dropped []loading
		for _, o := range a.set.assigned() {
			o.update(func() {
				if o.Phase() == partition.Dropped && !o.leaving && a.stopping.Load() == nil {
					dropped = append(dropped, loading{o, o.load(ctx), o.Epoch() > 0})
				}
			})
		}
		if len(dropped) > 0 {
			load(dropped)
		}
	}
}

// Assigned implements kafka.RebalanceListener.
func (a *assignment) Assigned(ids []record.TopicPartition) {
	// Partitions that come during a shutdown stay paused, for the next owner.
	if err := a.announceAssigned(ids); err != nil {
		a.halt(err)
	} else if a.stopping.Load() == nil {
		a.set.assign(ids)
	}
	a.joined.Store(true)
	a.note("assigned", ids)
}

// Revoked implements kafka.RebalanceListener.
func (a *assignment) Revoked(ctx context.Context, ids []record.TopicPartition, lost bool) {
	leaving := a.set.find(ids)
	haltAll(leaving)
	if lost {
		a.note("lost", ids)
	} else if len(leaving) > 0 {
		a.log.Info("handing over partitions", zap.Stringers("partitions", ids))
		if err := a.drain(ctx, leaving, time.Now(), a.revokeTimeout); err != nil {
			a.log.Warn("the next owner will repeat some records", zap.Error(err))
		}
		each(leaving, a.standbys.handOver)
		a.note("revoked", ids)
	}
	a.release(leaving)
	if err := a.announceRevoked(func(id record.TopicPartition) bool { return slices.Contains(ids, id) }); err != nil {
		a.halt(err)
	}
}

func (a *assignment) note(event string, ids []record.TopicPartition) {
	if len(ids) > 0 {
		a.metrics.Rebalances.WithLabelValues(event).Inc()
		a.log.Info("partitions "+event, zap.Stringers("partitions", ids))
	}
}

func haltAll(all []*assignedPartition) {
	for _, o := range all {
		o.update(o.halt)
	}
}

// release drops the partitions, and waits for a commit in progress that their next owner must not
// meet: one with their emits, at least once, or in a transaction that may be named after them.
func (a *assignment) release(leaving []*assignedPartition) {
	queued := some(leaving, func(o *assignedPartition) bool { return o.Totals().Effects > 0 })
	if a.set.listener.ExactlyOnce {
		all := a.set.assigned()
		queued = len(leaving) < len(all) && slices.Contains(leaving, all[0])
	}
	a.set.unassign(leaving)
	if a.forget(); queued {
		ctx, cancel := context.WithTimeout(a.life, fraction(a.revokeTimeout, closeFraction-commitFraction)/2)
		defer cancel()
		a.awaitCommit(ctx)
	}
}

// shutDown hands all partitions over before the member leaves. Polling must go on meanwhile: a
// rebalance that has begun must end before a commit can succeed.
func (a *assignment) shutDown(ctx context.Context) error {
	now := time.Now()
	a.stopping.Store(&now)
	a.log.Info("draining")
	all := a.set.assigned()
	haltAll(all)
	err := a.drain(ctx, all, now, a.shutdownTimeout)
	// The process may end next, so the handlers that were cancelled get a moment to clean up.
	a.set.changed.Await(ctx, fraction(a.shutdownTimeout, closeFraction-commitFraction)/4, func() bool { return !some(all, (*assignedPartition).Busy) })
	a.release(all)
	return errors.Join(err, a.announceRevoked(func(record.TopicPartition) bool { return true }))
}

// drain lets the running handlers of halted partitions finish, and commits.
func (a *assignment) drain(ctx context.Context, all []*assignedPartition, start time.Time, budget time.Duration) (err error) {
	if since := a.stopping.Load(); since != nil && since.Add(a.shutdownTimeout).Before(start.Add(budget)) {
		start, budget = *since, a.shutdownTimeout
	}
	await := func(part float64, pending func(*assignedPartition) bool) bool {
		return a.set.changed.Await(ctx, time.Until(start.Add(fraction(budget, part))), func() bool { return !some(all, pending) })
	}
	if !await(handlersFraction, (*assignedPartition).Busy) {
		err = fmt.Errorf("handlers still running after %v were cancelled", fraction(budget, handlersFraction))
	}
	each(all, func(o *assignedPartition) {
		if o.own != nil {
			o.own.stopWorking()
		}
	})
	// A handler may have finished just as it was cancelled, so each look asks for a commit.
	await(commitFraction, func(o *assignedPartition) bool {
		if o.Unsaved() {
			a.set.commitSoon()
		}
		return o.Unsaved()
	})
	if some(all, func(o *assignedPartition) bool { return o.Unsaved() || o.gaveUp }) {
		err = errors.Join(err, errors.New("finished records could not be committed"))
	}
	return err
}

// announceAssigned comes before the partitions load.
func (a *assignment) announceAssigned(ids []record.TopicPartition) error {
	if !a.hooks.Acquire(a.life) {
		return nil
	}
	defer a.hooks.Release()
	if a.stopping.Load() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(a.life, fraction(a.shutdownTimeout, handlersFraction))
	defer cancel()
	err := process.Announce(ctx, "OnAssigned", a.set.listener.Hooks.Assigned, a.set.withPartners(ids...))
	if err == nil {
		a.announced = append(a.announced, ids...)
	}
	return err
}

// announceRevoked comes after the last commit. It tells of each partition once, although a
// shutdown revokes them again on leaving.
func (a *assignment) announceRevoked(revoked func(record.TopicPartition) bool) error {
	if !a.hooks.Acquire(a.life) {
		return nil
	}
	defer a.hooks.Release()
	gone := slices.DeleteFunc(slices.Clone(a.announced), func(id record.TopicPartition) bool { return !revoked(id) })
	a.announced = slices.DeleteFunc(a.announced, revoked)
	ctx, cancel := context.WithTimeout(a.life, fraction(a.shutdownTimeout, closeFraction-commitFraction))
	defer cancel()
	return process.Announce(ctx, "OnRevoked", a.set.listener.Hooks.Revoked, a.set.withPartners(gone...))
}
