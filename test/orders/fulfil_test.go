// Package orders_test runs the orders services as processes.
package orders_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The contract's names are spelled out, so that renaming one in the service fails here.
const (
	group   = "orders-fulfil"
	timeout = 6 * time.Second
)

// shop is the world around the service, and knows each order's right outcome.
type shop struct {
	*harness.Kafka
	t   testing.TB
	env map[string]string
	// want has each order's outcome, or "" if its payment was too close to call.
	want map[string]string
}

func newShop(t testing.TB, env map[string]string) *shop {
	s := &shop{Kafka: harness.NewKafka(t), t: t, want: map[string]string{}, env: map[string]string{"PAYMENT_TIMEOUT": timeout.String(), "PEER_TOKEN": "a-token-for-all-replicas"}}
	maps.Copy(s.env, env)
	s.CreateTopic("orders", 6)
	s.CreateTopic("payments", 6)
	s.CreateTopic("customers", 2, "cleanup.policy=compact")
	s.Produce("customers", harness.Record("c-1", `{"name":"Old"}`), harness.Record("c-1", `{"name":"North Depot"}`),
		harness.Record("c-2", `{"name":"Gone"}`), &kgo.Record{Key: []byte("c-2")})
	return s
}

func (s *shop) start() *harness.Replica {
	return s.StartReplica(harness.Build(s.t, "./cmd/orders"), s.env, "fulfil")
}

// batch is some orders of 1,000 cents that were placed together.
type batch struct {
	ids      []string
	deadline time.Time
}

func (s *shop) newBatch(n int) (b *batch) {
	b = new(batch)
	for range n {
		b.ids = append(b.ids, fmt.Sprint("o-", len(s.want)))
		s.want[b.ids[len(b.ids)-1]] = "timed_out"
	}
	return b
}

func (s *shop) place(b *batch) *batch {
	var records []*kgo.Record
	now := time.Now().Truncate(time.Millisecond)
	for i, id := range b.ids {
		records = append(records, harness.Record(id, fmt.Sprintf(`{"id":%q,"customer":"c-%d","total":1000}`, id, 1+i%2), "event-type", "order.placed"))
		records[i].Timestamp = now
	}
	s.Produce("orders", records...)
	b.deadline = now.Add(timeout)
	return b
}

// pay sends 400 and 600 cents for each order, but 400 and 599 for every fifth.
func (s *shop) pay(b *batch) *batch {
	var records []*kgo.Record
	began := time.Now()
	for i, id := range b.ids {
		for _, amount := range []int{400, 599 + min(1, i%5)} {
			records = append(records, harness.Record(id, fmt.Sprintf(`{"order":%q,"amount":%d}`, id, amount), "event-type", "payment.received"))
		}
	}
	s.Produce("payments", records...)
	for i, id := range b.ids {
		if early := b.deadline.IsZero() || time.Now().Before(b.deadline); i%5 > 0 && early {
			s.want[id] = "paid"
		} else if i%5 > 0 && !began.After(b.deadline.Add(time.Millisecond)) {
			s.want[id] = ""
		}
	}
	return b
}

// trade sends orders that are paid after they are placed, before it, and never.
func (s *shop) trade() {
	s.pay(s.place(s.newBatch(100)))
	s.place(s.pay(s.newBatch(30)))
	s.place(s.newBatch(10))
}

func (s *shop) requireExact() {
	s.t.Helper()
	s.ReadAtLeast("orders.outcomes", len(s.want))
	s.WaitCaughtUp(group, "orders", "payments")
	seen, names := map[string]bool{}, map[string]int{}
	for _, r := range s.Read("orders.outcomes") {
		var got map[string]string
		if err := json.Unmarshal(r.Value, &got); err != nil {
			s.t.Fatal(err)
		}
		want, known := s.want[string(r.Key)]
		if !known || seen[got["order"]] || want != "" && got["outcome"] != want || harness.Header(r, "event-type") != "order.settled" {
			s.t.Fatalf("order %s has the outcome %s; want one, %q", r.Key, r.Value, want)
		}
		seen[got["order"]] = true
		names[got["customer_name"]]++
	}
	if half := len(s.want) / 2; !maps.Equal(names, map[string]int{"North Depot": half, "": half}) {
		s.t.Errorf("the customers' names are %v", names)
	}
}

func TestEveryOrderGetsItsRightOutcomeThroughScalingKillsAndALongOutage(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, map[string]string{"KAFKA_GROUP_PROTOCOL": protocol})
			first := s.start().WaitReady()
			s.trade()
			second, third := s.start(), s.start()
			s.trade()
			s.WaitBalanced(group, "orders", 3)
			s.trade()
			first.Stop()
			s.trade()
			s.WaitBalanced(group, "orders", 2)

			// The timers of these are stored, and come due while their payments wait in the backlog.
			inTime, late := s.place(s.newBatch(1500)), s.place(s.newBatch(50))
			s.WaitCaughtUp(group, "orders")
			s.trade()
			second.Kill()
			third.Kill()
			s.pay(inTime)
			s.trade()
			harness.Eventually(t, "the timeout to pass", func() bool { return time.Now().After(late.deadline.Add(time.Second)) })
			s.pay(late)
			s.start()
			s.start()
			s.requireExact()
		})
	}
}

func status(t testing.TB, r *harness.Replica, id string) string {
	t.Helper()
	code, body := r.Get("/orders/" + id)
	var answer struct{ Status string }
	if code != http.StatusOK {
		return fmt.Sprint(code)
	} else if err := json.Unmarshal([]byte(body), &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Status
}
