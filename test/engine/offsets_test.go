package engine_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestAbortedRecordsAreSkippedAndTheCommitPassesMarkers(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 2)
		s.Begin().ProduceTo(probe.In, 0, s.record("a", probe.Command{FailUntil: "fixed"}), s.record("b", probe.Command{})).Commit()
		s.Begin().ProduceTo(probe.In, 0, stray("b", probe.Command{Seq: -1})).Abort()
		s.Begin().ProduceTo(probe.In, 0, s.record("b", probe.Command{})).Commit()
		s.Begin().ProduceTo(probe.In, 0, stray("b", probe.Command{Seq: -2})).Abort()
		first := s.start()
		s.waitFor(probe.Ended, 2)
		first.Stop()

		s.openGate("fixed")
		second := s.start()
		s.waitCaughtUp()
		if commit, ok := s.Commits(probe.Group, probe.In)[1]; !ok || commit.At != 0 {
			t.Errorf("the empty partition's commit is %+v, want 0", commit)
		}
		if n := second.Metric("headwater_offsets_expired_total"); n != 0 {
			t.Errorf("%v markers were taken for expired records", n)
		}
		s.wantEachCallOnce()
	})
}

func TestMetadataThatIsNotForThisCommitMeansNothingFinished(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(2, 2)...)
	s.send(s.record("stuck", probe.Command{FailUntil: "fixed"}))
	s.send(s.records(3, 3)...)
	r := s.start()
	s.waitFor(probe.Ended, 5)
	r.Stop()
	s.openGate("fixed")
	own := s.Commits(probe.Group, probe.In)[0].Metadata

	for _, commit := range []struct {
		offset   int64
		metadata string
	}{{1, own}, {2, "AgAAAYxTm5Xo"}, {0, ""}} {
		before := len(s.journal(probe.Ended))
		s.SetCommit(probe.Group, probe.In, 0, commit.offset, commit.metadata)
		r := s.start()
		s.waitCaughtUp()
		r.Stop()
		if got, want := len(s.journal(probe.Ended))-before, 6-int(commit.offset); got != want {
			t.Errorf("%d records handled from %+v, want %d", got, commit, want)
		}
	}
}

func (s *scene) deleteRecordsBefore(offset int64) {
	s.t.Helper()
	var before kadm.Offsets
	before.AddOffset(s.Name(probe.In), 0, offset, -1)
	if responses, err := s.Admin.DeleteRecords(s.t.Context(), before); err != nil || responses.Error() != nil {
		s.t.Fatal(err, responses.Error())
	}
}

func TestRecordsLostToRetentionAreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(10, 1)...)
	s.SetCommit(probe.Group, probe.In, 0, 2, "")
	s.deleteRecordsBefore(7)
	r := s.start(env{"PROBE_PARTITION_ORDER": "1"})
	s.waitCaughtUp()
	if expired, handled := r.Metric("headwater_offsets_expired_total"), len(s.journal(probe.Ended)); expired != 5 || handled != 3 {
		t.Errorf("%v expired and %d handled, want 5 and 3", expired, handled)
	}
	r.WaitOutput("deleted by retention")

	// And while running: retention overtakes a paused partition.
	s.send(s.stuck("k", "fixed", 4000)...)
	s.waitMetric(r, 1, "headwater_partitions", "state=paused")
	s.deleteRecordsBefore(int64(s.total() - 1))
	s.openGate("fixed")
	s.waitCaughtUp()
	expired, handled := r.Metric("headwater_offsets_expired_total"), len(s.journal(probe.Ended))
	if expired <= 5 || int(expired)+handled != s.total()-2 {
		t.Errorf("%v expired and %d handled, of %d", expired, handled, s.total()-2)
	}
}

func TestCommitPastTheEndOfARecreatedTopicStartsOver(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(5, 2)...)
	s.SetCommit(probe.Group, probe.In, 0, 1000, "")
	s.start().WaitOutput("past the end of the log")
	s.waitFor(probe.Ended, 5)
	s.wantEachCallOnce()
}

func TestTopicRecreatedUnderARunningListenerIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(50, 2)...)
	r := s.start(env{"KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "1000"})
	s.waitCaughtUp()
	r.Freeze()
	if _, err := s.Admin.DeleteTopic(t.Context(), s.Name(probe.In)); err != nil {
		t.Fatal(err)
	}
	s.Client.PurgeTopicsFromClient(s.Name(probe.In))
	s.CreateTopic(probe.In, 1)
	s.send(s.records(5, 2)...)
	r.Thaw()
	s.waitFor(probe.Ended, 55)
	s.wantEachCallOnce()
}

func TestNewPartitionIsPickedUp(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	r := s.start(env{"KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "1000"})
	s.addPartition()
	s.waitMetric(r, 2, "headwater_partitions", "state=running")
}

func (s *scene) addPartition() {
	s.t.Helper()
	if responses, err := s.Admin.CreatePartitions(s.t.Context(), 1, s.Name(probe.In)); err != nil || responses.Error() != nil {
		s.t.Fatal(err, responses.Error())
	}
}

func wantRefusal(t *testing.T, r *harness.Replica, cause string) {
	t.Helper()
	if code := r.Wait(); code != 1 || !strings.Contains(r.Output(), cause) {
		t.Errorf("exit code %d, want 1 and %q", code, cause)
	}
}
