package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestAShareGroupHasMoreReplicasAtWorkThanPartitionsAndLosesNothingToASIGKILL(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Shared, 1)
	s.env["WORKERS"] = "2"
	if !harness.Franz {
		if r := s.launch(); r.Wait() != 1 || !strings.Contains(r.Output(), "-tags franz") {
			t.Errorf("on the confluent client: %s", r.Output())
		}
		return
	}
	// Written before the group exists. Each replica can take two, and then waits.
	const blocked = 6
	for i := range blocked {
		s.send(s.record(fmt.Sprint("blocked", i), probe.Command{WaitFor: "go"}))
	}
	replicas := []*harness.Replica{s.start(), s.start(), s.start()}
	s.waitFor(probe.Began, blocked)
	replicas[0].Kill()

	s.send(s.record("retried", probe.Command{FailUntil: "up"}), stray("rejected", probe.Command{Reject: true}))
	s.send(s.records(200, 10)...)
	s.openGate("go")
	harness.Eventually(t, "a retry", func() bool {
		return replicas[1].Metric("headwater_retries_total")+replicas[2].Metric("headwater_retries_total") > 0
	})
	s.openGate("up")
	harness.Eventually(t, "every record's result", func() bool {
		var results []string
		for _, r := range s.Read(probe.Out) {
			results = append(results, fmt.Sprint(string(r.Key), "/", s.result(r).Seq))
		}
		return len(slices.Compact(slices.Sorted(slices.Values(results)))) == s.total()
	})
	if letter := s.ReadAtLeast(probe.In+"-dlt", 1)[0]; string(letter.Key) != "rejected" {
		t.Errorf("the dead letter has the key %s", letter.Key)
	}
	replicas[1].Stop()
	replicas[2].Stop()

	// What was accepted does not come again.
	before := len(s.Read(probe.Out))
	s.send(s.record("last", probe.Command{}))
	last := s.start()
	s.ReadAtLeast(probe.Out, before+1)
	if last.Stop(); len(s.Read(probe.Out)) != before+1 {
		t.Errorf("%d results after a restart, want %d", len(s.Read(probe.Out)), before+1)
	}
}
