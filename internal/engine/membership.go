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
	// maxAudits last until the broker, by default, expels a member that keeps partitions too long.
	maxAudits = 30
	// hearingTime outlasts the longest heartbeat interval that brokers allow by default.
	hearingTime = 18 * time.Second
)

// watchJoin notices a join under KIP-848, where the client says nothing of an
// empty assignment.
func (e *Engine) watchJoin(ctx context.Context) {
	for pause(ctx, 500*time.Millisecond) && !e.joined.Load() {
		if seats, _ := e.cluster.Admin.Seats(ctx, e.group, e.client.Properties["client.id"]); len(seats) > 0 {
			e.joined.Store(true)
		}
	}
}

// watchTimeouts makes up for lost answers under KIP-848. If the heartbeat whose
// answer holds an assignment times out, the client never asks again, and
// partitions stay without an owner.
func (e *Engine) watchTimeouts(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.member.Timeouts:
			e.audit(ctx)
		}
	}
}

// audit compares the partitions with the coordinator's view until the two agree.
func (e *Engine) audit(ctx context.Context) {
	var since *time.Time
	for i := 0; i < maxAudits && pause(ctx, auditInterval); i++ {
		switch seats := e.seats(ctx); {
		case len(seats) == 0:
			since = nil
		case e.fitsOneOf(seats):
			return
		case since == nil:
			since = new(time.Now())
		case time.Since(*since) > hearingTime:
			e.astray.Store(since)
			e.attention.Store(true)
			since = nil
		}
	}
}

// seats is empty if the coordinator does not answer. It asks with a new client:
// one that has seen the coordinator go may keep waiting for it.
func (e *Engine) seats(ctx context.Context) []client.Seat {
	admin, err := client.NewAdmin(e.client)
	if err != nil {
		return nil
	}
	defer admin.Close()
	seats, _ := admin.Seats(ctx, e.group, e.client.Properties["client.id"])
	return seats
}

// fitsOneOf allows for replicas that share a client id.
func (e *Engine) fitsOneOf(seats []client.Seat) bool {
	e.mu.Lock()
	held := slices.Collect(maps.Keys(e.partitions))
	e.mu.Unlock()
	return slices.ContainsFunc(seats, func(s client.Seat) bool { return s.Fits(held) })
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
