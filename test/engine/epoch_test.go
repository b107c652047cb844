package engine_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/deposed"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

var freshMetadata = env{"KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "200"}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// replaceLeader has the replica handle records before and after, and returns the former leader.
func (s *scene) replaceLeader(before, after int) *deposed.Leader {
	s.t.Helper()
	s.send(s.records(before, 3)...)
	s.waitCaughtUp()
	former, err := deposed.Replace(s.t.Context(), s.Fake(), s.Client)
	s.must(err)
	s.send(s.records(after, 3)...)
	s.waitCaughtUp()
	return former
}

// hear lets a former leader give that many answers.
func (s *scene) hear(former *deposed.Leader, answers int64, meanwhile func()) {
	s.t.Helper()
	former.Answer(true)
	meanwhile()
	harness.Eventually(s.t, "the former leader's answers", func() bool { return former.Answers() >= answers })
	former.Answer(false)
}

func (s *scene) wantExactAfterMore() {
	s.t.Helper()
	s.send(s.records(3, 3)...)
	s.waitCaughtUp()
	s.wantExactOutput()
}

func TestADeposedLeaderDoesNotRewindARunningListener(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.Fake()
	s.start(freshMetadata)
	s.hear(s.replaceLeader(50, 60), 8, func() {})
	s.wantExactAfterMore()
}

func TestADeposedLeaderDoesNotRewindAPartitionThatLoads(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.Fake()
	first := s.start()
	former := s.replaceLeader(50, 60)
	first.Stop()
	s.hear(former, 20, func() { s.start(freshMetadata) })
	s.wantExactAfterMore()
}

func TestStateIsNotRestoredFromTheShortChangelogOfADeposedLeader(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.Fake()
	first := s.start()
	// The former leader has all of the input, but not the state that came of it.
	s.send(s.records(3, 3)...)
	s.waitCaughtUp()
	s.send(s.stuck("key0", "fixed", 10)...)
	former, err := deposed.Replace(t.Context(), s.Fake(), s.Client)
	s.must(err)
	s.openGate("fixed")
	s.waitCaughtUp()
	first.Stop()
	s.hear(former, 20, func() { s.start(freshMetadata) })
	s.wantExactAfterMore()
}

func TestACommitWithoutAnEpochPastTheEndDoesNotRewindState(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.send(s.records(5, 2)...)
	s.SetCommit(probe.Group, probe.In, 0, 1000, "")
	wantRefusal(t, s.launch(), "past the end of the log")
}

func TestALogThatWasTruncatedAndHasGrownPastTheCommitIsReadFromThere(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	for range 5 {
		s.send(stray("read", probe.Command{Seq: -1}))
	}
	s.must(s.Fake().MoveTopicPartition(s.Name(probe.In), 0, 0))
	s.send(s.records(10, 2)...)
	// The first leader had three more records, which the group has read.
	var commit kadm.Offsets
	commit.Add(kadm.Offset{Topic: s.Name(probe.In), At: 8, LeaderEpoch: 0})
	s.must(s.Admin.CommitAllOffsets(t.Context(), s.Name(probe.Group), commit))
	s.start()
	s.waitCaughtUp()
	s.wantEachCallOnce()
}

func (s *scene) recreateInput() {
	s.t.Helper()
	_, err := s.Admin.DeleteTopic(s.t.Context(), s.Name(probe.In))
	s.must(err)
	s.Client.PurgeTopicsFromClient(s.Name(probe.In))
	s.CreateTopic(probe.In, 1)
}

// recreatedWhileFrozen returns a frozen replica whose topic is new, and has grown past its position.
func recreatedWhileFrozen(t *testing.T) (*scene, *harness.Replica) {
	t.Helper()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(5, 2)...)
	r := s.start(freshMetadata)
	s.waitCaughtUp()
	r.Freeze()
	s.recreateInput()
	s.send(s.records(20, 2)...)
	return s, r
}

func TestATopicThatWasRecreatedAndHasGrownPastThePositionIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	s, r := recreatedWhileFrozen(t)
	// The fault lasts as long as the silence after which a replica asks for the topic's id.
	time.Sleep(400 * time.Millisecond)
	r.Thaw()
	s.waitCaughtUp()
	s.wantEachCallOnce()
}

func TestACommitForAFormerTopicOfTheSameNameDoesNotCount(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.records(5, 2)...)
	r := s.start()
	s.waitCaughtUp()
	r.Stop()
	late := s.Commits(probe.Group, probe.In)[0]
	s.recreateInput()
	s.send(s.records(20, 2)...)
	s.SetCommit(probe.Group, probe.In, 0, late.At, late.Metadata)
	s.start()
	s.waitCaughtUp()
	s.wantEachCallOnce()
}

// A replica that has not noticed any silence goes on at its old offset, until it next asks for the topic's id.
func TestATopicThatIsRecreatedInAMomentLosesNothing(t *testing.T) {
	t.Parallel()
	s, r := recreatedWhileFrozen(t)
	r.Thaw()
	s.ReadUntil(probe.Out, "a result for each record", func(results []*kgo.Record) bool {
		seen := map[int]bool{}
		for _, r := range results {
			seen[s.result(r).Seq] = true
		}
		return len(seen) == s.total()
	})
}
