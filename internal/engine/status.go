package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/topology"
)

// Ready returns nil once the group is joined, with or without partitions, and
// until the shutdown begins.
func (e *Engine) Ready() error {
	switch {
	case e.stopping.Load():
		return fmt.Errorf("listener %s is draining", e.listener.Group)
	case !e.joined.Load():
		return fmt.Errorf("listener %s has not joined its group", e.listener.Group)
	case e.listener.Start.Equal(topology.Latest) && !e.positioned.Load() && e.expectsPartitions():
		// A record sent on the word of this probe must not be missed.
		return fmt.Errorf("listener %s has not found the ends of its partitions", e.listener.Group)
	}
	return nil
}

func (e *Engine) expectsPartitions() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.partitions) > 0 || e.listener.Broadcast && e.listener.Pattern == ""
}

// notePositioned follows the start of a partition. It needs Engine.mu.
func (e *Engine) notePositioned() {
	for _, p := range e.partitions {
		if p.phase == loading || p.unanchored {
			return
		}
	}
	if !e.positioned.Swap(true) && e.listener.Positioned != nil {
		e.listener.Positioned()
	}
}

// Live returns nil unless the poller or the committer is stuck. An outage does
// not count: restarting would not help.
func (e *Engine) Live() error {
	switch {
	case e.pollPulse.overdue():
		return fmt.Errorf("listener %s: the poll loop is stuck", e.listener.Group)
	case e.commitPulse.overdue():
		return fmt.Errorf("listener %s: the committer is stuck", e.listener.Group)
	}
	return nil
}

// pulse is when a goroutine has promised to report again; zero is no promise.
type pulse struct{ due atomic.Int64 }

// epoch gives pulses the monotonic clock.
var epoch = time.Now()

func (p *pulse) expect(within time.Duration) { p.due.Store(int64(time.Since(epoch) + within)) }

func (p *pulse) excuse() { p.due.Store(0) }

func (p *pulse) overdue() bool {
	due := p.due.Load()
	return due != 0 && int64(time.Since(epoch)) > due
}

func (e *Engine) snapshot() metrics.Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := metrics.Snapshot{Workers: e.settings.Workers, BusyWorkers: e.pool.busy, UncommittedEffects: e.effects}
	for _, p := range e.partitions {
		status := metrics.Partition{TopicPartition: p.id, Lag: -1, Loading: p.ledger == nil || p.phase == dropped, Paused: p.stalled}
		if !status.Loading {
			status.Lag = max(p.high, p.position, p.savedOffset) - p.savedOffset
			s.InFlight += p.inFlight + len(p.backlog)
			s.InFlightBytes += p.inFlightBytes + p.backlogBytes
			s.Retrying += len(p.waits)
			if p.gathering != nil {
				s.Retrying--
			}
		}
		s.Partitions = append(s.Partitions, status)
	}
	return s
}

// watchEnds keeps the lag true. Fetches would not do: a paused partition, whose
// lag matters most, has none.
func (e *Engine) watchEnds(ctx context.Context) {
	for pause(ctx, 2*time.Second) {
		e.mu.Lock()
		ids := slices.Collect(maps.Keys(e.partitions))
		e.noticeDesks()
		e.mu.Unlock()
		if len(ids) == 0 {
			continue
		}
		// On an error the last known ends stay, and the clients log the outage.
		bounds, _ := e.cluster.Admin.Bounds(ctx, ids)
		e.mu.Lock()
		for id, b := range bounds {
			if p := e.partitions[id]; p != nil {
				p.high = b.High
			}
		}
		e.mu.Unlock()
	}
}
