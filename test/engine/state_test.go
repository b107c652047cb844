package engine_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const changelog = probe.Group + "-changelog"

func TestRestoreWaitsOutAnOpenTransactionWhileOtherPartitionsRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	first := s.start()
	s.waitMetric(first, 2, "headwater_partitions", "state=running")
	// A dead owner's transaction, with committed state behind it.
	open := s.Begin().ProduceTo(changelog, 0, harness.Record("1/count/1:a/", "99"))
	s.ProduceTo(probe.In, 0, s.record("a", probe.Command{}), s.record("a", probe.Command{}))
	s.waitCaughtUp()
	first.Stop()

	s.ProduceTo(probe.In, 0, s.record("a", probe.Command{}))
	s.ProduceTo(probe.In, 1, s.record("b", probe.Command{}))
	second := s.start()
	s.ReadAtLeast(probe.Out, 3)
	if n := second.Metric("headwater_partitions", "state=loading"); n != 1 {
		t.Errorf("%v partitions are loading, want the one with the open transaction", n)
	}
	// A shutdown in mid-restore must leave nothing behind that claims state.
	second.Stop()
	s.start()
	open.Abort()
	s.waitCaughtUp()
	s.wantExactOutput()
}

func TestChangelogOfOnlyAbortedRecordsIsEmptyState(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.CreateTopic(changelog, 1, "cleanup.policy=compact")
	s.Begin().Produce(changelog, harness.Record("1/count/4:key0/", "99")).Abort()
	s.send(s.records(3, 1)...)
	s.start()
	s.waitCaughtUp()
	s.wantExactOutput()
}

func TestChangedPartitionCountIsRefusedWithState(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	r := s.start(env{"KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "1000"})
	s.addPartition()
	wantRefusal(t, r, "has 3 partitions, but its state")
	wantRefusal(t, s.launch(), "has 3 partitions, but its state")
}

func TestStateWhoseCommitsAreGoneIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.send(s.records(3, 1)...)
	r := s.start()
	s.waitCaughtUp()
	r.Stop()
	if _, err := s.Admin.DeleteOffsets(t.Context(), s.Name(probe.Group), kadm.TopicsSet{s.Name(probe.In): {0: {}}}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, s.launch(), "has no commit")
	s.wantEachCallOnce()
}

func TestUnreadableStateIsRefused(t *testing.T) {
	t.Parallel()
	for cause, entry := range map[string][2]string{
		"not in changelog format 1": {"2/count/1:a/", "1"},
		"does not fit its Go type":  {"1/count/1:a/", `"one"`},
	} {
		t.Run(cause, func(t *testing.T) {
			s := newScene(t, probe.Stateful, 1)
			s.CreateTopic(changelog, 1, "cleanup.policy=compact")
			s.Produce(changelog, harness.Record(entry[0], entry[1]))
			s.SetCommit(probe.Group, probe.In, 0, 0, "")
			wantRefusal(t, s.launch(), cause)
		})
	}
}

func TestNoRecordIsHandledAgainstTheWrongStateWhenItsTopicGrows(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 2)
	s.send(s.records(50, 50)...)
	r := s.start()
	s.waitCaughtUp()
	s.addPartition()
	harness.Eventually(t, "the new partition", func() bool { return len(s.Spans(probe.In)) == 3 })
	moved := map[string]bool{}
	for _, rec := range s.records(50, 50) {
		partition := kafka.PartitionOf(rec.Key, 3)
		if moved[string(rec.Key)] = partition != kafka.PartitionOf(rec.Key, 2); partition < 2 {
			s.ProduceTo(probe.In, partition, rec)
		}
	}
	wantRefusal(t, r, "has 3 partitions, but its state")
	for _, call := range s.journal(probe.Began) {
		if call.Seq > 50 && moved[call.Key] {
			t.Errorf("%s was handled away from its state", call.Key)
		}
	}
}
