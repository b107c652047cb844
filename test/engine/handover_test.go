package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestScalingAndRollingRestartsRepeatAndLoseNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode probe.Mode
		name string
		env  env
	}{
		{probe.AtLeastOnce, "cooperative", nil},
		{probe.ExactlyOnce, "cooperative", nil},
		{probe.Stateful, "cooperative", nil},
		{probe.OnDisk, "cooperative", nil},
		{probe.AtLeastOnce, "KIP-848", env{"KAFKA_GROUP_PROTOCOL": "consumer"}},
		{probe.Stateful, "KIP-848", env{"KAFKA_GROUP_PROTOCOL": "consumer"}},
		{probe.Stateful, "eager", env{"KAFKA_PROPERTY_PARTITION_ASSIGNMENT_STRATEGY": "range"}},
	} {
		t.Run(string(c.mode)+" "+c.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, c.mode, 6)
			stopLoad := s.load()
			replicas := []*harness.Replica{s.start(c.env)}
			s.waitWorking(replicas...)
			replicas = append(replicas, s.launch(c.env), s.launch(c.env))
			s.WaitBalanced(probe.Group, probe.In, 3)
			for i, old := range replicas {
				s.waitWorking(old)
				// Not waiting in between makes a join and a leave overlap.
				replicas[i] = s.launch(c.env)
				old.Stop()
				replicas[i].WaitReady()
			}
			s.waitWorking(replicas...)
			for _, r := range replicas {
				r.Stop()
			}
			s.waitWorking(s.start(c.env))
			stopLoad()
			s.waitCaughtUp()
			s.wantEachCallOnce()
			s.wantExactOutput()
		})
	}
}

func TestStuckKeyDelaysNoOtherAndAHandOverRepeatsNothing(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		const others = 3000
		s.send(s.record("stuck", probe.Command{FailUntil: "fixed"}))
		for range 10 {
			s.send(append(s.records(others/10, 20), s.record("stuck", probe.Command{}))...)
		}
		first := s.start()
		s.waitFor(probe.Ended, others)
		first.Stop()
		if commit := s.Commits(probe.Group, probe.In)[0]; commit.At != 0 {
			t.Fatalf("the commit is %d, past the stuck record", commit.At)
		}

		second := s.start()
		s.send(s.records(10, 10)...)
		s.waitFor(probe.Ended, others+10)
		s.waitMetric(second, 1, "headwater_retries_total")
		s.openGate("fixed")
		s.waitCaughtUp()
		s.wantEachCallOnce()
		s.wantExactOutput()
	})
}

func TestFullPartitionIsPausedAloneAndResumesAfterComingBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 2)
	// Otherwise the stuck keys would be parked.
	s.env["PROBE_PARTITION_ORDER"] = "1"
	for partition, key := range []string{"left", "right"} {
		s.ProduceTo(probe.In, int32(partition), s.stuck(key, key, 3000)...)
	}
	first := s.start()
	s.waitMetric(first, 2, "headwater_partitions", "state=paused")
	if n := first.Metric("headwater_in_flight_records"); n > 2*(1000+1280) {
		t.Fatalf("%v records in flight", n)
	}
	s.waitMetric(first, 6002, "headwater_lag")

	// The client remembers a pause across a revoke.
	second := s.start()
	s.WaitBalanced(probe.Group, probe.In, 2)
	harness.Eventually(t, "the revoked partition's series to go", func() bool {
		_, page := first.Get("/metrics")
		return strings.Count(page, "\nheadwater_lag{") == 1
	})
	second.Stop()

	s.openGate("left")
	s.waitFor(probe.Ended, 3001)
	s.openGate("right")
	s.waitCaughtUp()
	s.wantEachCallOnce()
}

func TestHandlerSlowerThanMaxPollIntervalCausesNoRebalance(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		r := s.start(env{"KAFKA_PROPERTY_MAX_POLL_INTERVAL_MS": "6000", "WORKERS": "1"})
		// The records behind it fill the partition, so back-pressure is on too.
		s.send(s.record("slow", probe.Command{Work: 8 * time.Second}))
		s.send(s.records(2500, 50)...)
		s.waitCaughtUp()
		if n := r.Metric("headwater_rebalances_total"); n != 1 {
			t.Errorf("%v rebalances, want only the first assignment", n)
		}
		s.wantEachCallOnce()
	})
}

func TestRevokeWaitsForTheRunningHandler(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 2)
		first := s.start()
		s.ProduceTo(probe.In, 0, s.record("a", probe.Command{WaitFor: "go"}), s.record("a", probe.Command{}))
		s.ProduceTo(probe.In, 1, s.record("b", probe.Command{WaitFor: "go"}), s.record("b", probe.Command{}))
		s.waitFor(probe.Began, 2)
		s.launch()
		first.WaitOutput("handing over partitions")
		s.openGate("go")
		s.WaitBalanced(probe.Group, probe.In, 2)
		s.waitCaughtUp()
		if n := len(s.journal(probe.Began)); n != 4 {
			t.Errorf("%d calls began, want 4", n)
		}
		s.wantEachCallOnce()
		s.wantExactOutput()
	})
}

func TestReplicaWithoutPartitionsIsReady(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, probe.AtLeastOnce, 1)
			s.env["KAFKA_GROUP_PROTOCOL"] = protocol
			first := s.start()
			s.waitMetric(first, 1, "headwater_partitions", "state=running")
			second := s.start()
			if n := first.Metric("headwater_partitions") + second.Metric("headwater_partitions"); n > 1 {
				t.Errorf("%v partitions are assigned, of one", n)
			}
		})
	}
}

func TestStaticMemberRestartsWithoutARebalance(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	s.env["KAFKA_SESSION_TIMEOUT"] = "60s"
	named := func(id string) env { return env{"KAFKA_PROPERTY_GROUP_INSTANCE_ID": id} }
	// The leader's return is a rebalance on some brokers, so the other one restarts.
	steady := s.start(named("steady"))
	restarting := s.start(named("restarting"))
	s.WaitBalanced(probe.Group, probe.In, 2)
	stopLoad := s.load()
	s.waitWorking(steady, restarting)
	before := steady.Metric("headwater_rebalances_total")
	restarting.Stop()
	s.waitWorking(s.start(named("restarting")))
	stopLoad()
	s.waitCaughtUp()
	if after := steady.Metric("headwater_rebalances_total"); after != before {
		t.Errorf("the other member's assignment changed %v times", after-before)
	}
	s.wantEachCallOnce()
	s.wantExactOutput()
}
