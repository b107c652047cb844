package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestAnHeirEndsTheTransactionThatADeadReplicaLeftOpen(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	s.send(s.records(20, 10)...)
	first := s.start()
	s.waitCaughtUp()
	first.Stop()
	// As a replica whose lowest partition was 1 would leave it. Its timeout is five minutes.
	s.Begin(kgo.TransactionalID(fmt.Sprintf("%s-%s-1", s.Name(probe.Group), s.Name(probe.In)))).ProduceTo(changelog, 1, harness.Record("1/count/1:a/", "99"))
	s.send(s.records(20, 10)...)
	s.start()
	s.waitCaughtUp()
	s.wantExactOutput()
}

var staticMember = env{"KAFKA_PROPERTY_GROUP_INSTANCE_ID": "pod-1", "KAFKA_GROUP_PROTOCOL": "classic"}

func TestARestartedStaticMemberWaitsOutNeitherItsSessionNorItsTransaction(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	s.env["KAFKA_SESSION_TIMEOUT"], s.env["KAFKA_TRANSACTION_TIMEOUT"] = "4m", "4m"
	first, stop := s.start(staticMember), s.load()
	s.waitWorking(first)
	first.Kill()
	s.waitWorking(s.start(staticMember))
	stop()
	s.waitCaughtUp()
	s.wantExactOutput()
}

// BenchmarkPauseAfterSIGKILL reports, with the default timeouts, how long it takes until what was
// sent at a replica's death is committed.
func BenchmarkPauseAfterSIGKILL(b *testing.B) {
	b.Run("gone", func(b *testing.B) { pauseAfterSIGKILL(b, nil) })
	b.Run("static member restarted", func(b *testing.B) { pauseAfterSIGKILL(b, staticMember) })
}

func pauseAfterSIGKILL(b *testing.B, static env) {
	s := newScene(b, probe.Stateful, 12)
	delete(s.env, "KAFKA_SESSION_TIMEOUT")
	delete(s.env, "KAFKA_TRANSACTION_TIMEOUT")
	s.start()
	stop, worst := s.load(), 0.0
	var victim *harness.Replica
	for b.Loop() {
		if victim == nil {
			victim = s.start(static)
		}
		s.WaitBalanced(probe.Group, probe.In, 2)
		s.waitWorking(victim)
		victim.Kill()
		killed, ends := time.Now(), s.Spans(probe.In)
		if victim = nil; static != nil {
			victim = s.launch(static)
		}
		harness.Eventually(b, "the commits to pass the ends", func() bool {
			commits := s.Commits(probe.Group, probe.In)
			return !slices.ContainsFunc(slices.Collect(maps.Keys(ends)), func(p int32) bool { return commits[p].At < ends[p].End })
		})
		worst = max(worst, time.Since(killed).Seconds())
	}
	stop()
	s.waitCaughtUp()
	s.wantExactOutput()
	b.ReportMetric(worst, "worst-s")
}
