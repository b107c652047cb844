package api_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// matcher counts the payments that have found their order, and those that have not.
type matcher struct {
	ordered      state.Value[bool]
	met, unknown *atomic.Int64
}

func (m *matcher) order(ctx context.Context, _ string) error { return m.ordered.Set(ctx, true) }

func (m *matcher) payment(ctx context.Context, _ string) error {
	if ordered, _ := m.ordered.Get(ctx); ordered {
		m.met.Add(1)
	} else {
		m.unknown.Add(1)
	}
	return nil
}

type joinScene struct {
	*harness.Kafka
	t            *testing.T
	met, unknown atomic.Int64
	logs         *observer.ObservedLogs
}

const joinPartitions, joinKeys = 6, 100

func newJoinScene(t *testing.T) *joinScene {
	t.Parallel()
	s := &joinScene{Kafka: harness.NewKafka(t), t: t}
	s.CreateTopic("orders", joinPartitions)
	s.CreateTopic("payments", joinPartitions)
	return s
}

func (s *joinScene) send(topic string, by kafka.Partitioner) {
	for i := range joinKeys {
		key := fmt.Sprint("order-", i)
		s.ProduceTo(topic, by.Of([]byte(key), joinPartitions), harness.Record(key, "x"))
	}
}

func (s *joinScene) start() (stop func()) {
	core, logs := observer.New(zap.ErrorLevel)
	s.logs = logs
	return start(s.t, s.Kafka, fx.Replace(zap.New(core)), listener.For(
		func(ordered state.Value[bool]) *matcher { return &matcher{ordered, &s.met, &s.unknown} },
		listener.Group("g"), listener.Topics("orders", "payments"), state.Keep[bool]("ordered"),
		listener.OnEvery((*matcher).order, listener.InTopic("orders")), listener.OnEvery((*matcher).payment, listener.InTopic("payments")),
	))
}

func (s *joinScene) requireHeld(stop func()) {
	s.t.Helper()
	harness.Eventually(s.t, "every partition to be held", func() bool {
		held := map[any]bool{}
		for _, line := range s.logs.FilterMessageSnippet("holding a partition").All() {
			text := line.ContextMap()["error"].(string)
			if held[line.ContextMap()["partition"]] = true; !strings.Contains(text, "orders") || !strings.Contains(text, "payments") {
				s.t.Fatalf("it does not name both topics: %s", text)
			}
		}
		return len(held) == joinPartitions || s.unknown.Load() > 0
	})
	if stop(); s.unknown.Load() > 0 || len(s.Read("payments-dlt"))+len(s.Read("orders-dlt")) > 0 {
		s.t.Errorf("%d payments were handled without their order, or some are dead letters", s.unknown.Load())
	}
}

var (
	java, librdkafka = kafka.Partitioners[0], kafka.Partitioners[1]
	byLastByte       = kafka.Partitioner{Of: func(key []byte, n int32) int32 { return int32(key[len(key)-1]) % n }}
)

func TestABacklogUnderTwoPartitionersIsHeld(t *testing.T) {
	for name, pair := range map[string][2]kafka.Partitioner{"known": {java, librdkafka}, "own first": {byLastByte, java}, "own second": {java, byLastByte}} {
		t.Run(name, func(t *testing.T) {
			s := newJoinScene(t)
			s.send("orders", pair[0])
			s.send("payments", pair[1])
			s.requireHeld(s.start())
		})
	}
}

func TestAnotherPartitionerIsNoticedByTheStateAlone(t *testing.T) {
	s := newJoinScene(t)
	s.send("orders", java)
	stop := s.start()
	s.WaitCaughtUp("g", "orders")
	stop()
	s.send("payments", librdkafka)
	s.requireHeld(s.start())
}

func TestAJoinWorksUnderAPartitionerOfTheUsersOwn(t *testing.T) {
	s := newJoinScene(t)
	s.send("orders", byLastByte)
	s.start()
	s.WaitCaughtUp("g", "orders")
	s.send("payments", byLastByte)
	harness.Eventually(t, "every payment to meet its order", func() bool { return s.met.Load() == joinKeys })
}
