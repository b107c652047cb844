package kongo

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// service is Kongo under a steady load, which goes on until finishExact.
type service struct {
	*harness.Kafka
	t        *testing.T
	protocol string
	// program is what further replicas run.
	program   string
	simulator *harness.Process
	replicas  []*harness.Replica
}

func onBothProtocols(t *testing.T, test func(t *testing.T, protocol string)) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

// startService returns once that many replicas are handling events.
func startService(t *testing.T, protocol string, replicas int, opts ...harness.Option) *service {
	t.Helper()
	return startServiceFrom(t, program(t), protocol, replicas, opts...)
}

// startServiceFrom is startService with another build of Kongo.
func startServiceFrom(t *testing.T, kongo, protocol string, replicas int, opts ...harness.Option) *service {
	t.Helper()
	s := &service{Kafka: harness.NewKafka(t, opts...), t: t, protocol: protocol, program: kongo}
	s.add(replicas)
	// The world is small and busy, so that every partition's state keeps changing.
	s.simulator = harness.Start(t, kongo, s.Env(), "simulate",
		"--warehouses=6", "--trucks=30", "--goods=400", "--rounds=1000000", "--rate=500")
	s.waitWorking(replicas)
	return s
}

func (s *service) add(n int) {
	s.t.Helper()
	env := map[string]string{"KAFKA_GROUP_PROTOCOL": s.protocol, "KAFKA_TRANSACTION_TIMEOUT": "5s"}
	if s.protocol == "classic" {
		env["KAFKA_SESSION_TIMEOUT"] = "4s"
	}
	for range n {
		s.replicas = append(s.replicas, s.StartReplica(s.program, env, "check"))
	}
}

// takeOldest returns the longest-running replica, for the test to end.
func (s *service) takeOldest() *harness.Replica {
	oldest := s.replicas[0]
	s.replicas = s.replicas[1:]
	return oldest
}

// waitWorking waits until n replicas share the partitions, and have committed
// events that arrived after that. The next step then meets work in progress.
func (s *service) waitWorking(n int) {
	s.t.Helper()
	s.WaitBalanced(group, eventsTopic, n)
	s.waitMoreEvents()
	spans := s.Spans(eventsTopic)
	harness.Eventually(s.t, "every partition's commit to move on", func() bool {
		commits := s.Commits(group, eventsTopic)
		for partition, span := range spans {
			if commits[partition].At < span.End {
				return false
			}
		}
		return true
	})
}

func (s *service) waitMoreEvents() {
	s.t.Helper()
	produced := func() (n int64) {
		for _, span := range s.Spans(eventsTopic) {
			n += span.End
		}
		return n
	}
	before := produced()
	harness.Eventually(s.t, "more events", func() bool { return produced() >= before+400 })
}

// finishExact ends the load and requires the reference's violations: each
// once, in its location's order, and no dead letter.
func (s *service) finishExact() {
	s.t.Helper()
	s.simulator.Stop()
	s.WaitCaughtUp(group, eventsTopic)
	for _, replica := range s.replicas {
		replica.Stop()
	}
	pass := referencePass(s.Read(eventsTopic))
	if len(pass.Violations) == 0 {
		s.t.Fatalf("%d events broke no rule, so there is nothing to compare", pass.Events)
	}
	if letters := s.Read(deadLetterTopic); len(letters) > 0 {
		s.t.Errorf("%d dead letters; the first has the headers %q", len(letters), letters[0].Headers)
	}
	requireExact(s.t, pass.Violations, reported(s.t, s.Kafka))
	s.t.Logf("%d events, %d violations", pass.Events, len(pass.Violations))
}
