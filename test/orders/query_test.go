package orders_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// awaitStatus allows nothing but 503 on the way.
func awaitStatus(t testing.TB, r *harness.Replica, id, want string) {
	t.Helper()
	harness.Eventually(t, "an answer for "+id, func() bool {
		got := status(t, r, id)
		if got != want && got != "503" {
			t.Fatalf("order %s is %s, want %s", id, got, want)
		}
		return got == want
	})
}

func TestAnyReplicaAnswersAndAFrozenOneNeverGivesItsOldAnswer(t *testing.T) {
	t.Parallel()
	s := newShop(t, map[string]string{"PAYMENT_TIMEOUT": "1h", "KAFKA_SESSION_TIMEOUT": "6s"})
	frozen, other := s.start(), s.start()
	b := s.place(s.newBatch(20))
	s.WaitBalanced(group, "orders", 2)
	s.WaitCaughtUp(group, "orders")
	for _, r := range []*harness.Replica{frozen, other} {
		for _, id := range b.ids {
			awaitStatus(t, r, id, "waiting")
		}
		awaitStatus(t, r, "no%2Fsuch%20order", "404")
	}
	if code, _ := other.Get("/peer/state/" + group + "?partition=0&key=o-1&state=accounts"); code != http.StatusMethodNotAllowed {
		t.Errorf("a stranger's query got %d", code)
	}

	frozen.Freeze()
	s.WaitBalanced(group, "orders", 1)
	s.pay(b)
	s.WaitCaughtUp(group, "payments")
	frozen.Thaw()
	for i, id := range b.ids {
		awaitStatus(t, frozen, id, map[bool]string{true: "waiting", false: "paid"}[i%5 == 0])
	}
}

func TestWithoutATokenAnotherReplicasKeyIsUnavailableAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := newShop(t, map[string]string{"PEER_TOKEN": ""})
	r, _ := s.start(), s.start()
	b := s.newBatch(20)
	s.WaitBalanced(group, "orders", 2)
	harness.Eventually(t, "the reason", func() bool {
		return slices.ContainsFunc(b.ids, func(id string) bool {
			answer, err := http.Get("http://" + r.Addr + "/orders/" + id) //nolint:noctx // The service bounds it.
			if err != nil {
				return false
			}
			defer func() { _ = answer.Body.Close() }()
			body, _ := io.ReadAll(answer.Body)
			return answer.StatusCode == http.StatusServiceUnavailable && answer.Header.Get("Retry-After") == "1" && strings.Contains(string(body), "PEER_TOKEN")
		})
	})
}

func TestTopicsThatCannotBeJoinedAreNamed(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	r := s.start()
	b := s.place(s.newBatch(30))
	s.WaitCaughtUp(group, "orders")
	// As librdkafka's producers spread keys by default.
	for _, id := range b.ids {
		s.ProduceTo("payments", kafka.Partitioners[1].Of([]byte(id), 6), harness.Record(id, `{"amount":1}`, "event-type", "payment.received"))
	}
	r.WaitOutput("give all producers the same partitioner")
	r.Stop()

	if _, err := s.Admin.CreatePartitions(t.Context(), 2, s.Name("payments")); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the new partitions", func() bool { return len(s.Spans("payments")) == 8 })
	if r = s.start(); r.Wait() != 1 || !strings.Contains(r.Output(), "payments with 8") {
		t.Errorf("with unequal counts: %s", r.Output())
	}
}

// BenchmarkForwardedQuery asks one replica, one request at a time, for the orders of another.
func BenchmarkForwardedQuery(b *testing.B) {
	s := newShop(b, map[string]string{"PAYMENT_TIMEOUT": "1h"})
	asked, _ := s.start(), s.start()
	ids := s.place(s.newBatch(1000)).ids
	s.WaitCaughtUp(group, "orders")
	for _, m := range s.WaitBalanced(group, "orders", 2) {
		if strings.HasSuffix(m.ClientID, asked.Addr) {
			ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(m.Partitions["orders"], kafka.PartitionOf([]byte(id), 6)) })
		}
	}
	for _, id := range ids {
		awaitStatus(b, asked, id, "waiting")
	}
	var took []time.Duration
	for b.Loop() {
		began := time.Now()
		answer, err := http.Get("http://" + asked.Addr + "/orders/" + ids[len(took)%len(ids)]) //nolint:noctx // The service bounds it.
		if err != nil || answer.StatusCode != http.StatusOK {
			b.Fatal(answer, err)
		}
		_, _ = io.Copy(io.Discard, answer.Body)
		_ = answer.Body.Close()
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
