//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// member implements [kafka.Member].
type member struct {
	*consumer
	listener kafka.RebalanceListener
	held     heldPartitions
	// watcher is nil under the classic protocol.
	watcher *watcher
	// rebalance came after the last batches, and waits until they have been returned.
	rebalance rdkafka.Event
	// announced is set once the listener has heard of a join.
	announced bool
	nudged    time.Time
	// endRevoke cancels the context of the latest revoke.
	endRevoke atomic.Pointer[context.CancelFunc]
}

func newMember(c kafka.Config, g kafka.Group, l kafka.RebalanceListener) (*member, error) {
	defaults, required := rdkafka.ConfigMap{}, rdkafka.ConfigMap{"group.id": g.Name}
	if g.KIP848 {
		required["group.protocol"] = "consumer"
	} else {
		required["session.timeout.ms"] = int(g.SessionTimeout.Milliseconds())
		defaults["partition.assignment.strategy"] = "cooperative-sticky"
		// Members learn of a rebalance from a heartbeat, and a hand-over takes two.
		defaults["heartbeat.interval.ms"] = 250
		defaults["max.poll.interval.ms"] = int(max(5*time.Minute, g.SessionTimeout).Milliseconds())
	}
	consumer, err := newConsumer(c, defaults, required)
	if err != nil {
		return nil, err
	}
	m := &member{consumer: consumer, listener: l}
	if g.KIP848 {
		m.watcher = watch(c, g.Name, &m.held, m.timeouts)
	}
	return m, nil
}

// Subscribe replaces the member's topics.
func (m *member) Subscribe(topics []string) error {
	if len(topics) == 0 {
		return classify(m.client.Unsubscribe())
	}
	return classify(m.client.SubscribeTopics(topics, func(_ *rdkafka.Consumer, event rdkafka.Event) error { return m.apply(event) }))
}

// Poll returns batches, or tells the listener of a rebalance.
func (m *member) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	if m.rebalance != nil {
		return nil, m.applyWaiting()
	}
	if m.watcher != nil {
		if acted, err := m.heedWatcher(); acted {
			return nil, err
		}
	}
	if time.Since(m.nudged) > 50*time.Millisecond {
		// The client sends a heartbeat that is due only when its main thread wakes,
		// which by itself is twice a second. Any question wakes it.
		m.nudged = time.Now()
		m.client.GetRebalanceProtocol()
	}
	timeout := 100 * time.Millisecond
	for tp, p := range m.started {
		if !p.sought && !m.unpause(tp, p) {
			timeout = retryInterval
		}
	}
	batches, rebalance, err := m.poll(ctx, timeout, limit)
	if m.rebalance = rebalance; rebalance != nil && len(batches) == 0 {
		err = cmp.Or(err, m.applyWaiting())
	}
	return batches, err
}

// Start fetches a partition from offset.
func (m *member) Start(tp record.TopicPartition, offset int64) {
	m.Resume(tp, kafka.Position{Offset: offset})
}

// Resume fetches a partition from a position.
func (m *member) Resume(tp record.TopicPartition, at kafka.Position) {
	if m.held.has(tp) {
		m.unpause(tp, m.begin(tp, at))
	}
}

// unpause fails while the client is still setting the partition up. Poll tries again.
func (m *member) unpause(tp record.TopicPartition, p *position) bool {
	list := at(rdkafka.OffsetInvalid, tp)
	err := m.client.Resume(list)
	if err == nil {
		// The seek discards what was fetched in between.
		err = m.seek(tp, p)
	}
	if err != nil {
		m.config.Log.Debug("not ready to start", append(fieldsOf(tp), zap.Error(errors.Join(err, m.client.Pause(list))))...)
	}
	return err == nil
}

// Pause stops fetching a partition, and discards what was prefetched for it.
func (m *member) Pause(tp record.TopicPartition) {
	if m.started[tp] == nil {
		return
	}
	delete(m.started, tp)
	if err := m.client.Pause(at(rdkafka.OffsetInvalid, tp)); err != nil {
		m.config.Log.Warn("pausing", append(fieldsOf(tp), zap.Error(err))...)
	}
}

// Close leaves the group, unless the member is static.
func (m *member) Close() error {
	if m.watcher != nil {
		defer m.watcher.stop()()
	}
	// The client does not close before its rebalance has been answered.
	return errors.Join(m.applyWaiting(), m.close())
}
