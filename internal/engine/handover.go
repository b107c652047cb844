package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
)

// owner is the engine as the group sees it. Its methods run on the poller's
// goroutine, from inside a poll.
type owner Engine

func (o *owner) Assigned(ids []record.TopicPartition) {
	e := (*Engine)(o)
	e.announceAssigned(ids)
	e.joined.Store(true)
	e.mu.Lock()
	e.refetch()
	var added []*partition
	// Partitions that come during a shutdown stay paused, for the next owner.
	if !e.stopping.Load() {
		for _, id := range ids {
			added = append(added, e.newPartition(id, record.NoOffset))
		}
	}
	e.mu.Unlock()
	e.startLoading(added)
	e.noteRebalance("assigned", ids)
}

func (o *owner) Revoked(ids []record.TopicPartition, lost bool) {
	e := (*Engine)(o)
	var leaving []*partition
	e.mu.Lock()
	for _, id := range ids {
		if p := e.partitions[id]; p != nil {
			e.haltPartition(p)
			leaving = append(leaving, p)
		}
	}
	e.mu.Unlock()

	if lost {
		e.noteRebalance("lost", ids)
	} else if len(leaving) > 0 {
		e.log.Info("handing over partitions", zap.Stringers("partitions", ids))
		// Staying in here for max.poll.interval.ms would cost all partitions.
		maxPoll := time.Duration(e.client.Number("max.poll.interval.ms", 300_000)) * time.Millisecond
		budget := min(e.settings.ShutdownTimeout, maxPoll)
		e.pollPulse.expect(time.Minute + budget)
		if err := e.drain(leaving, budget, e.waitInRebalance); err != nil {
			e.log.Warn("the next owner will repeat some records", zap.Error(err))
		}
		e.noteRebalance("revoked", ids)
	}

	e.mu.Lock()
	for _, p := range leaving {
		e.drop(p)
		delete(e.partitions, p.id)
	}
	e.refetch()
	e.mu.Unlock()
	if err := e.announceRevoked(ids); err != nil {
		e.halt(err)
	}
}

// refetch has the running partitions started again where they are. The client
// suspends them all for a rebalance, and left alone takes up to a second to go
// on. It needs Engine.mu.
func (e *Engine) refetch() {
	for _, p := range e.partitions {
		if p.phase == running && !p.stalled {
			p.fetching = false
		}
	}
	e.attention.Store(true)
}

func (e *Engine) noteRebalance(event string, ids []record.TopicPartition) {
	if len(ids) > 0 {
		e.poller.rebalanced = time.Now()
		e.metrics.Rebalances.WithLabelValues(event).Inc()
		e.log.Info("partitions "+event, zap.Stringers("partitions", ids))
	}
}

// haltAll begins the shutdown. Any goroutine may call it, and more than once.
func (e *Engine) haltAll() []*partition {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stopping.Swap(true) {
		e.stoppingSince = time.Now()
		e.log.Info("draining")
	}
	for _, p := range e.partitions {
		e.haltPartition(p)
	}
	return slices.Collect(maps.Values(e.partitions))
}

// drainAll hands all partitions over before the member leaves.
func (e *Engine) drainAll() error {
	all := e.haltAll()
	err := e.drain(all, e.settings.ShutdownTimeout, e.waitPolling)
	e.mu.Lock()
	for _, p := range all {
		e.drop(p)
	}
	e.mu.Unlock()
	return errors.Join(err, e.announceRevoked(slices.Clone(e.poller.announced)))
}

// drain lets the running handlers of halted partitions finish, and commits.
func (e *Engine) drain(partitions []*partition, budget time.Duration, wait func(time.Time, func() bool) bool) error {
	start := time.Now()
	e.mu.Lock()
	if e.stopping.Load() && e.stoppingSince.Add(e.settings.ShutdownTimeout).Before(start.Add(budget)) {
		start, budget = e.stoppingSince, e.settings.ShutdownTimeout
	}
	e.mu.Unlock()

	var err error
	limit := share(budget, handlersShare)
	if !wait(start.Add(limit), func() bool { return !slices.ContainsFunc(partitions, (*partition).busy) }) {
		err = fmt.Errorf("handlers still running after %v were cancelled", limit)
	}
	for _, p := range partitions {
		p.cancel()
	}
	e.flush.Store(true)
	e.commitNow.send()
	if !wait(start.Add(share(budget, commitShare)), func() bool { return !slices.ContainsFunc(partitions, (*partition).unsaved) }) {
		err = errors.Join(err, errors.New("finished records could not be committed"))
	}
	return err
}

// waitInRebalance is await that gives up once the partitions are lost anyway.
func (e *Engine) waitInRebalance(deadline time.Time, done func() bool) bool {
	for !e.await(time.Now().Add(min(patience, time.Until(deadline))), done) {
		if time.Now().After(deadline) || e.member.Lost() {
			return false
		}
	}
	return true
}

// waitPolling is await that keeps polling: a rebalance that has begun must end
// before a commit can succeed, and a slow handler must not cause one.
func (e *Engine) waitPolling(deadline time.Time, done func() bool) bool {
	for !e.await(time.Now().Add(10*time.Millisecond), done) {
		if time.Now().After(deadline) || e.poller.broken {
			return false
		}
		e.pollOnce()
	}
	return true
}
