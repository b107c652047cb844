//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
)

// applyWaiting applies the rebalance that the last poll found, if any.
func (m *member) applyWaiting() error {
	event := m.rebalance
	m.rebalance = nil
	return m.apply(event)
}

func (m *member) apply(event rdkafka.Event) (err error) {
	switch event := event.(type) {
	case rdkafka.AssignedPartitions:
		err = m.assign(partitionsOf(event.Partitions))
	case rdkafka.RevokedPartitions:
		err = m.revoke(partitionsOf(event.Partitions))
	}
	if err != nil {
		return fmt.Errorf("applying a rebalance: %w", err)
	}
	return nil
}

func (m *member) eager() bool { return m.client.GetRebalanceProtocol() == "EAGER" }

func (m *member) assign(partitions []record.TopicPartition) (err error) {
	// The position is a placeholder: finding the real one can take long, and
	// must not hold up the partitions that are running. It must be a number:
	// the query for a logical offset can override a later seek.
	paused := at(0, partitions...)
	if m.eager() {
		err = m.client.Assign(paused)
	} else {
		err = m.client.IncrementalAssign(paused)
	}
	err = cmp.Or(err, m.client.Pause(paused))
	m.held.add(partitions)
	m.seekAgain()
	m.announced = true
	m.listener.Assigned(partitions)
	return err
}

func (m *member) revoke(partitions []record.TopicPartition) error {
	eager := m.eager()
	if len(partitions) > 0 {
		ctx, stop := m.untilLost()
		m.listener.Revoked(ctx, slices.Clone(partitions), ctx.Err() != nil)
		stop()
	}
	m.held.remove(partitions)
	for _, tp := range partitions {
		delete(m.started, tp)
	}
	m.seekAgain()
	if eager {
		return m.client.Unassign()
	}
	return m.client.IncrementalUnassign(at(rdkafka.OffsetInvalid, partitions...))
}

// seekAgain has the next poll start the partitions again where they are. The client
// suspends them all for a rebalance, and left alone takes up to a second to go on.
func (m *member) seekAgain() {
	for _, p := range m.started {
		p.sought = false
	}
}

// untilLost returns a context that ends once the group has taken the partitions away.
func (m *member) untilLost() (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m.endRevoke.Store(&cancel)
	if m.client.AssignmentLost() {
		cancel()
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for clock.Sleep(ctx, 100*time.Millisecond) {
			if m.client.AssignmentLost() {
				cancel()
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}

// heldPartitions are a member's assignment. They are safe for concurrent use.
type heldPartitions struct {
	mu   sync.Mutex
	list []record.TopicPartition
	// changed is when partitions last came or went.
	changed time.Time
}

func (h *heldPartitions) add(partitions []record.TopicPartition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(partitions) > 0 {
		h.list, h.changed = slices.Concat(h.list, partitions), time.Now()
	}
}

func (h *heldPartitions) remove(partitions []record.TopicPartition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(partitions) > 0 {
		h.list = slices.DeleteFunc(slices.Clone(h.list), func(tp record.TopicPartition) bool { return slices.Contains(partitions, tp) })
		h.changed = time.Now()
	}
}

// get returns a list that is never changed.
func (h *heldPartitions) get() (_ []record.TopicPartition, changed time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.list, h.changed
}

func (h *heldPartitions) has(tp record.TopicPartition) bool {
	list, _ := h.get()
	return slices.Contains(list, tp)
}
