package cli_test

import (
	"math"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/testkit/harness"
)

type lagReport struct {
	Lag         int64
	ProduceRate float64  `json:"produce_rate"`
	ConsumeRate float64  `json:"consume_rate"`
	CatchUp     *float64 `json:"catch_up_seconds"`
}

func TestLagShowsOwnersCommitsAndLag(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 3)
	s.ProduceTo("orders", 0, keyed(10, 10)...)
	s.ProduceTo("orders", 1, keyed(5, 5)...)
	s.SetCommit("billing", "orders", 0, 4, "")
	s.SetCommit("audit", "orders", 0, 10, "")
	s.join("billing", "orders", "pod-1")
	s.WaitBalanced("billing", "orders", 1)

	contains(t, s.ok("lag", "billing", "--interval", "100ms"), "billing 1 11 0.0 0.0 not gaining",
		"orders 0 pod-1 4 10 6 0.0 0.0 not gaining", "orders 1 pod-1 - 5 5", "orders 2 pod-1 - 0 0 0.0 0.0 caught up")
	contains(t, s.ok("lag", "--interval", "100ms"), "CATCH-UP audit 0 5 0.0 0.0 not gaining billing 1 11")
	s.refuses(1, "has no members and no commits", "lag", "biling")
}

func TestTheMarksThatARunningStepHasNotCommittedAreNoLag(t *testing.T) {
	const topic = "totals-repartition"
	marks := func(n int) (records []*kgo.Record) {
		for range n {
			records = append(records, &kgo.Record{Headers: []kgo.RecordHeader{{Key: order.MarkHeader, Value: []byte{1}}}})
		}
		return records
	}
	s := newScene(t)
	s.CreateTopic(topic, 2)
	s.ProduceTo(topic, 0, slices.Concat(keyed(2, 2), marks(20))...)
	s.ProduceTo(topic, 1, marks(20)...)
	s.SetCommit("totals", topic, 0, 2, "")
	s.SetCommit("totals", topic, 1, 0, "")
	lag := func() string { return s.ok("lag", "totals", "--interval", "100ms") }
	contains(t, lag(), "totals 0 40 0.0 0.0 not gaining")

	s.join("totals", topic, "pod-1")
	s.WaitBalanced("totals", topic, 1)
	contains(t, lag(), "totals 1 0 0.0 0.0 caught up", topic+" 0 pod-1 2 22 0 0.0 0.0 caught up")

	s.ProduceTo(topic, 1, slices.Concat(keyed(1, 1), marks(2))...)
	contains(t, lag(), "totals 1 3 0.0 0.0 not gaining", topic+" 1 pod-1 0 23 3 ")
}

func TestWatchedLagHasRatesAndATimeToCatchUp(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	s.Produce("orders", keyed(1000, 10)...)
	s.SetCommit("billing", "orders", 0, 0, "")
	watch := s.start("lag", "billing", "--watch", "--json", "--interval", "200ms")
	await := func(what string, wanted func(lagReport) bool) (found lagReport) {
		harness.Eventually(t, what, func() bool {
			output := watch.Output()
			for _, found = range decode[lagReport](t, output[:strings.LastIndex(output, "\n")+1]) {
				if wanted(found) {
					return true
				}
			}
			return false
		})
		return found
	}
	await("a first report", func(r lagReport) bool { return r.Lag == 1000 })

	s.SetCommit("billing", "orders", 0, 400, "")
	r := await("the commit to show", func(r lagReport) bool { return r.Lag == 600 })
	if r.ConsumeRate <= 0 || r.ConsumeRate > 400/0.2 || r.CatchUp == nil || math.Abs(*r.CatchUp-600/r.ConsumeRate) > 0.01 {
		t.Errorf("while consuming: %+v", r)
	}
	s.Produce("orders", keyed(1, 1)...)
	if r = await("the record to show", func(r lagReport) bool { return r.Lag == 601 }); r.ProduceRate <= 0 || r.CatchUp != nil {
		t.Errorf("while producing: %+v", r)
	}
	watch.Signal(syscall.SIGINT)
	equal(t, "the exit code", watch.Wait(), 0)
}

func TestLagDoesNotCallAGroupCaughtUpThatItKnowsNothingOf(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	s.Produce("orders", keyed(3, 3)...)
	s.SetCommit("ahead", "orders", 0, 10, "")
	contains(t, s.ok("lag", "ahead", "--interval", "100ms"), "ahead 0 0 0.0 0.0 unknown: the commit is past the end")
	contains(t, s.ok("lag", "ahead", "--interval", "100ms", "--json"), `"catch_up_seconds":null`)
	s.SetCommit("gone", "orders", 0, 1, "")
	var before kadm.Offsets
	before.AddOffset(s.Name("orders"), 0, 3, -1)
	_, err := s.Admin.DeleteRecords(t.Context(), before)
	check(t, err)
	contains(t, s.ok("lag", "gone", "--interval", "100ms"), "unknown: records were deleted")
}
