//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

const (
	auditInterval = 10 * time.Second
	// maxAudits last until the broker, by default, expels a member that keeps partitions too long.
	maxAudits = 30
	// longestHeartbeat outlasts the longest heartbeat interval that brokers allow by default.
	longestHeartbeat = 18 * time.Second
)

// watcher asks the coordinator for what the client does not say under KIP-848.
type watcher struct {
	config kafka.Config
	group  string
	held   *heldPartitions

	cancel  context.CancelFunc
	running sync.WaitGroup

	// joined is set once the coordinator lists the member.
	joined atomic.Bool
	// mismatch says since when the coordinator has seen the member's partitions otherwise.
	mismatch atomic.Pointer[time.Time]
}

func watch(c kafka.Config, group string, held *heldPartitions, timeouts <-chan struct{}) *watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watcher{config: c, group: group, held: held, cancel: cancel}
	w.running.Go(func() { w.watchJoin(ctx) })
	w.running.Go(func() { w.watchTimeouts(ctx, timeouts) })
	return w
}

// stop returns a function that waits until the watcher has.
func (w *watcher) stop() (wait func()) {
	w.cancel()
	return w.running.Wait
}

// watchJoin notices a join with an empty assignment, of which the client says nothing.
func (w *watcher) watchJoin(ctx context.Context) {
	waiting := func() bool {
		if !clock.Sleep(ctx, 500*time.Millisecond) {
			return false
		}
		_, changed := w.held.get()
		return changed.IsZero() && !w.joined.Load()
	}
	coordinator := newCoordinators(w.config)
	defer coordinator.Close()
	for waiting() {
		w.joined.Store(len(w.assignments(ctx, coordinator)) > 0)
	}
}

// watchTimeouts makes up for lost answers. If the heartbeat whose answer holds an
// assignment times out, the client never asks again, and partitions stay without an owner.
func (w *watcher) watchTimeouts(ctx context.Context, timeouts <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-timeouts:
			w.audit(ctx)
		}
	}
}

// audit compares the partitions with the coordinator's view until the two agree.
func (w *watcher) audit(ctx context.Context) {
	coordinator := newCoordinators(w.config)
	defer coordinator.Close()
	var since *time.Time
	for i := 0; i < maxAudits && clock.Sleep(ctx, auditInterval); i++ {
		listed := w.assignments(ctx, coordinator)
		held, _ := w.held.get()
		switch {
		case len(listed) == 0:
			since = nil
		case slices.ContainsFunc(listed, func(a assignment) bool { return a.fits(held) }):
			return
		case since == nil:
			since = new(time.Now())
		case time.Since(*since) > longestHeartbeat:
			w.mismatch.Store(since)
			since = nil
		}
	}
}

// assignments returns those of the members with this client id, which replicas may
// share. There is none if the coordinator does not answer.
func (w *watcher) assignments(ctx context.Context, c *coordinators) (listed []assignment) {
	members, _ := c.members(ctx, w.group)
	for _, m := range members {
		if m.ClientID == cmp.Or(w.config.ClientID(), "rdkafka") {
			target := cmp.Or(m.TargetAssignment, &m.Assignment)
			listed = append(listed, assignment{partitionsOf(m.Assignment.TopicPartitions), partitionsOf(target.TopicPartitions)})
		}
	}
	return listed
}

// assignment is a member's partitions as the coordinator has them.
type assignment struct {
	// granted is what the member has been told of, and target what it is to end up with.
	granted, target []record.TopicPartition
}

// fits reports whether a member with those partitions has none to take or give up.
func (a assignment) fits(held []record.TopicPartition) bool {
	return within(a.granted, held) && within(held, a.target)
}

func within(some, all []record.TopicPartition) bool {
	return !slices.ContainsFunc(some, func(tp record.TopicPartition) bool { return !slices.Contains(all, tp) })
}

// heedWatcher acts on what the watcher has found, on the goroutine that polls.
func (m *member) heedWatcher() (acted bool, _ error) {
	if !m.announced && m.watcher.joined.Load() {
		m.announced = true
		m.listener.Assigned(nil)
		return true, nil
	}
	since := m.watcher.mismatch.Swap(nil)
	if since == nil {
		return false, nil
	}
	// A rebalance since the mismatch began shows that the member was only slow.
	if _, changed := m.held.get(); changed.After(*since) {
		return false, nil
	}
	m.config.Log.Warn("an assignment did not arrive; joining the group again")
	topics, err := m.client.Subscription()
	if err == nil {
		err = errors.Join(m.Subscribe(nil), m.Subscribe(topics))
	}
	if err != nil {
		return true, fmt.Errorf("joining again: %w", err)
	}
	return true, nil
}
