package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/client"
)

const (
	auditInterval = 10 * time.Second
	// hearingTime outlasts the longest heartbeat interval that brokers allow by default.
	hearingTime = 18 * time.Second
)

// watchMembership makes up for two gaps in the client under KIP-848. It says
// nothing of a join with an empty assignment. And if the heartbeat whose answer
// holds an assignment times out, it never asks again, so that partitions stay
// without an owner.
func (e *Engine) watchMembership(ctx context.Context) {
	for pause(ctx, 500*time.Millisecond) && !e.joined.Load() {
		if len(e.seats(ctx)) > 0 {
			e.joined.Store(true)
		}
	}
	var since *time.Time
	for pause(ctx, auditInterval) {
		switch {
		case !e.disagrees(e.seats(ctx)):
			since = nil
		case since == nil:
			since = new(time.Now())
		case time.Since(*since) > hearingTime:
			e.astray.Store(since)
			e.attention.Store(true)
			since = nil
		}
	}
}

// seats is empty if the coordinator does not answer. Replicas may share a client id.
func (e *Engine) seats(ctx context.Context) []client.Seat {
	seats, _ := e.cluster.Admin.Seats(ctx, e.group, e.client.Properties["client.id"])
	return seats
}

func (e *Engine) disagrees(seats []client.Seat) bool {
	e.mu.Lock()
	held := slices.Collect(maps.Keys(e.partitions))
	e.mu.Unlock()
	return len(seats) > 0 && !slices.ContainsFunc(seats, func(s client.Seat) bool { return s.Fits(held) })
}

// rejoinIfAstray runs on the poller's goroutine. A rebalance since the
// disagreement began shows that the member was only slow.
func (e *Engine) rejoinIfAstray() {
	since := e.astray.Swap(nil)
	if since == nil || e.poller.rebalanced.After(*since) || e.stopping.Load() {
		return
	}
	e.log.Warn("an assignment did not arrive; joining the group again")
	if err := e.member.Rejoin(); err != nil {
		e.halt(fmt.Errorf("joining again: %w", err))
	}
}
