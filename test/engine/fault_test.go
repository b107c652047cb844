package engine_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestKillingOneAndThenAllReplicasKeepsTheGuarantee(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 4)
		stopLoad := s.load()
		a, b := s.start(), s.start()
		s.waitWorking(a, b)
		a.Kill()
		s.waitMetric(b, 4, "headwater_partitions", "state=running")
		s.waitWorking(b)
		b.Kill()
		s.waitWorking(s.start())
		stopLoad()
		s.waitCaughtUp()
		s.wantGuarantee()
	}, probe.Timed, probe.OnDisk)
}

func TestReplicaFrozenPastItsSessionKeepsTheGuarantee(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 4)
		// With a longer transaction timeout, only the group can fence the zombie.
		s.env["KAFKA_TRANSACTION_TIMEOUT"] = "15s"
		stopLoad := s.load()
		a, b := s.start(), s.start()
		s.WaitBalanced(probe.Group, probe.In, 2)
		s.waitWorking(a, b)
		a.Freeze()
		s.waitMetric(b, 4, "headwater_partitions")
		s.waitWorking(b)
		a.Thaw()
		s.waitMetric(a, 1, "headwater_rebalances_total", "event=lost")
		s.WaitBalanced(probe.Group, probe.In, 2)
		s.waitWorking(a, b)
		stopLoad()
		s.waitCaughtUp()
		s.wantGuarantee()
	}, probe.OnDisk)
}

func TestProcessesWithTheSameFixedPartitionsFenceEachOther(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	stopLoad := s.load()
	a := s.start(env{"PROBE_PARTITIONS": "0-1"})
	s.waitWorking(a)
	a.Freeze()
	b := s.start(env{"PROBE_PARTITIONS": "1"})
	s.waitWorking(b)
	a.Thaw()
	s.waitMetric(b, 1, "headwater_commits_total", "result=unknown")
	b.Kill()
	s.waitWorking(a)
	stopLoad()
	s.waitCaughtUp()
	s.wantGuarantee()
}

func TestBrokerRestartEndsNoReplicaAndKeepsTheGuarantee(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		if harness.Apache() && mode == probe.Stateful {
			t.Skip("see harness.Restartable; the fault run restarts Apache Kafka under transactions")
		}
		s := newScene(t, mode, 4, harness.Private())
		stopLoad := s.load()
		r := s.start()
		s.waitWorking(r)
		s.StopBroker()
		r.WaitOutput("kafka client notice")
		if status, why := r.Get("/livez"); status != 200 {
			t.Errorf("/livez is %d while the broker is down: %s", status, why)
		}
		s.StartBroker()
		s.waitWorking(r)
		stopLoad()
		s.waitCaughtUp()
		r.Stop()
		s.wantGuarantee()
	})
}

func TestRefusedCommitsAreSentAgainWithNoHandlerRunTwice(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 2)
		fake := s.Fake()
		r := s.start()
		s.send(s.records(10, 10)...)
		s.waitCaughtUp()
		fake.Fault(
			kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.IllegalGeneration, Count: 3},
			// For one partition only, so that the call as a whole succeeds.
			kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: s.Name(probe.In), Partitions: []int32{1}, Err: kerr.RebalanceInProgress, Count: 3},
		)
		s.send(s.records(100, 10)...)
		s.waitCaughtUp()
		s.waitMetric(r, 3, "headwater_commits_total", "result=rebalancing")
		s.wantEachCallOnce()
		s.wantExactOutput()
	}, probe.OnDisk)
}

func TestCommitWithUnknownOutcomeStartsANewEpochAndRestores(t *testing.T) {
	t.Parallel()
	// After the first error the commit has happened; after the second it has not.
	for _, answer := range []*kerr.Error{kerr.RequestTimedOut, kerr.CoordinatorLoadInProgress} {
		for _, mode := range []probe.Mode{probe.Stateful, probe.OnDisk} {
			t.Run(answer.Message+" "+string(mode), func(t *testing.T) {
				t.Parallel()
				s := newScene(t, mode, 1)
				fake := s.Fake()
				r := s.start(env{"KAFKA_TRANSACTION_TIMEOUT": "2s"})
				s.send(s.records(20, 5)...)
				s.waitCaughtUp()

				epochs := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Observe: true, Count: -1})
				silence := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: answer, Count: -1})
				s.send(s.records(20, 5)...)
				s.waitMetric(r, 1, "headwater_commits_total", "result=unknown")
				silence.Remove()
				s.send(s.records(20, 5)...)
				s.waitCaughtUp()
				if epochs.Hits() == 0 {
					t.Error("the producer kept its epoch")
				}
				s.waitMetric(r, 2, "headwater_restore_seconds_count")
				s.wantExactOutput()
			})
		}
	}
}

func TestRecordIsNotCommittedUntilItsEffectsAreStored(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		fake := s.Fake()
		r := s.start()
		s.waitMetric(r, 1, "headwater_commits_total", "result=ok")
		refusal := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: s.Name(probe.In + "-dlt"), Err: kerr.InvalidRecord, Count: -1})
		s.send(stray("bad", probe.Command{Reject: true}), s.record("good", probe.Command{}))
		s.waitMetric(r, 2, "headwater_commits_total", "result=failed")
		if commit := s.Commits(probe.Group, probe.In)[0]; commit.At != 0 {
			t.Fatalf("the commit is %d, past a record whose dead letter was refused", commit.At)
		}
		refusal.Remove()
		s.waitCaughtUp()
		if n := len(s.Read(probe.In + "-dlt")); n != 1 {
			t.Errorf("%d dead letters, want 1", n)
		}
		s.wantExactOutput()
	})
}

// librdkafka repeats an offset query that a seek has overtaken, and then jumps to
// the answer. So the engine must never cause one.
func TestSlowOffsetQueriesSkipAndRepeatNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 2)
	fake := s.Fake()
	fake.ControlKey(int16(kmsg.ListOffsets), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if fake.KeepControl(); req.(*kmsg.ListOffsetsRequest).IsolationLevel == 1 {
			fake.SleepControl(func() { time.Sleep(300 * time.Millisecond) })
		}
		return nil, nil, false
	})
	s.send(s.records(100, 10)...)
	stopLoad := s.load()
	s.start()
	s.waitFor(probe.Ended, 1500)
	stopLoad()
	s.waitCaughtUp()
	s.wantEachCallOnce()
}

func TestCommitThatLosesItsWayToTheCoordinatorIsTriedAgain(t *testing.T) {
	if harness.Franz {
		t.Skip("the fault is librdkafka's")
	}
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	// The producer looks for the group's coordinator right after this request. The
	// client neither asks again after that answer, nor gives up.
	fake := s.Fake()
	var armed, misled atomic.Bool
	fake.ControlKey(int16(kmsg.AddOffsetsToTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
		armed.Store(true)
		return nil, nil, false
	})
	fake.ControlKey(int16(kmsg.FindCoordinator), func(request kmsg.Request) (kmsg.Response, error, bool) {
		find := request.(*kmsg.FindCoordinatorRequest)
		if find.CoordinatorType != 0 || find.Version > 3 || !armed.Load() || misled.Swap(true) {
			return nil, nil, false
		}
		response := find.ResponseKind().(*kmsg.FindCoordinatorResponse)
		response.ErrorCode = kerr.NotCoordinator.Code
		return response, nil, true
	})
	stop := s.load()
	s.launch().WaitOutput("did not find the group's coordinator in time")
	stop()
	s.waitCaughtUp()
	s.wantGuarantee()
}
