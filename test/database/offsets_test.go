package database_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// withoutCommits runs the module until the condition holds, on a broker that takes no commit. That
// leaves Kafka and the database as a crash between their commits does.
func (s *scene) withoutCommits(module fx.Option, query, result string) {
	s.t.Helper()
	refusing, accept := context.WithCancel(s.t.Context())
	defer accept()
	s.k.Fake().ControlKey(kmsg.TxnOffsetCommit.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if s.k.Fake().KeepControl(); refusing.Err() != nil || s.commitsLeft.Add(-1) >= 0 {
			return nil, nil, false
		}
		request := r.(*kmsg.TxnOffsetCommitRequest)
		response := request.ResponseKind().(*kmsg.TxnOffsetCommitResponse)
		for _, topic := range request.Topics {
			response.Topics = append(response.Topics, kmsg.TxnOffsetCommitResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID,
				Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{ErrorCode: kerr.IllegalGeneration.Code}}})
		}
		return response, nil, true
	})
	s.env["SHUTDOWN_TIMEOUT"], s.env["KAFKA_SESSION_TIMEOUT"] = "2s", "2s"
	stop := s.start(module)
	s.await(query, result)
	if stop() == nil {
		s.t.Fatal("the app has committed")
	}
	delete(s.env, "SHUTDOWN_TIMEOUT")
}

func TestRecordThatIsReadAgainSkipsItsHandlerAndSendsTheSame(t *testing.T) {
	for name, handler := range map[string]listener.Option{
		"alone": listener.OnEvery((*notary).note),
		"in a batch": listener.OnBatch(func(n *notary, ctx context.Context, texts []string) (err error) {
			for _, text := range texts {
				err = errors.Join(err, n.note(ctx, text))
			}
			return err
		}, listener.Batch{}),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			module := s.listener(attempts(1), handler)
			s.send("a", "b", "c", "bad")
			s.withoutCommits(module, `SELECT count(*) FROM headwater_inbox`, "4")
			s.calls.Store(0)
			s.send("d")
			s.start(module)
			s.wantOutcome("a b c d", "a b c d", "bad")
			want(t, "calls", s.calls.Load(), 1)
			want(t, "records recalled", s.metric("records_recalled_total", ""), 4)
		})
	}
}

func TestBatchWhoseOffsetsAreOutOfOrderIsRecalled(t *testing.T) {
	s := newScene(t)
	module := func() fx.Option {
		// The first record joins its batch last.
		passed := make(chan struct{})
		late := listener.Filter(func(r listener.Record) bool {
			switch string(r.Value) {
			case "a":
				<-passed
			case "ignored":
				close(passed)
				return false
			}
			return true
		})
		return s.listener(late, listener.Unordered(), listener.Workers(2), listener.OnBatch(func(n *notary, ctx context.Context, texts []string) (err error) {
			for _, text := range texts {
				err = errors.Join(err, n.note(ctx, text))
			}
			return err
		}, listener.Batch{Records: 3, Wait: time.Minute}))
	}
	s.send("a", "b", "c", "ignored")
	s.withoutCommits(module(), `SELECT count(*) FROM headwater_inbox`, "3")
	s.start(module())
	s.wantOutcome("a b c", "a b c", "")
}

func TestSeekBackRightAfterACommitWritesAgain(t *testing.T) {
	for _, how := range []string{"running", "paused", "killed"} {
		t.Run(how, func(t *testing.T) {
			s := newScene(t)
			var control *app.Control
			module := s.listener(listener.OnEvery((*notary).note))
			s.send("a", "b", "c")
			stop := s.start(module, fx.Populate(&control))
			s.wantOutcome("a b c", "a b c", "")
			switch how {
			case "killed":
				must(t, stop())
				// A kill leaves the floor behind the commit.
				s.exec(`UPDATE headwater_partitions SET floor_offset = 0 WHERE partition_number = 0`)
				s.k.SetCommit("notes", "in", 0, 1, "")
				s.exec(`INSERT INTO headwater_inbox (partition_id, record_offset) SELECT id, 2 FROM headwater_partitions WHERE partition_number = 0 ON CONFLICT DO NOTHING`)
				s.start(module)
			case "paused":
				must(t, control.Pause("notes"))
				must(t, control.SeekToOffset(t.Context(), "notes", listener.Partition{Topic: "in"}, 1))
				s.await(`SELECT count(*) FROM headwater_inbox`, "0")
				must(t, control.Resume("notes"))
			default:
				must(t, control.SeekToOffset(t.Context(), "notes", listener.Partition{Topic: "in"}, 1))
			}
			s.k.ReadAtLeast("out", 5)
			s.wantOutcome("a b b c c", "a b b c c", "")
		})
	}
}

func TestInboxEmptiesBehindTheCommit(t *testing.T) {
	s := newScene(t)
	s.send(numbered(20)...)
	s.start(s.listener(listener.OnEvery((*notary).note)))
	s.await(`SELECT floor_offset FROM headwater_partitions WHERE partition_number = 0`, "20")
	s.await(`SELECT count(*) FROM headwater_inbox`, "0")
	s.awaitMetric("database_pruned_rows_total", "", func(v float64) bool { return v == 20 })
}

func TestEachSeekBackWritesAgainOnce(t *testing.T) {
	s := newScene(t)
	s.send("a", "b", "c")
	for i, notes := range []string{"a b c", "a b b c c", "a b b b c c c"} {
		if i > 0 {
			s.k.SetCommit("notes", "in", 0, 1, "")
		}
		if i == 1 {
			// The one commit is what replaces the seek's.
			s.commitsLeft.Store(1)
			s.withoutCommits(s.listener(listener.OnEvery((*notary).note)), `SELECT count(*) FROM notes`, "5")
		}
		stop := s.start(s.listener(listener.OnEvery((*notary).note)))
		s.wantOutcome(notes, notes, "")
		must(t, stop())
	}
}

func TestSeekPastAStuckRecordWritesNothingAgain(t *testing.T) {
	s := newScene(t)
	module := s.listener(attempts(listener.Forever), listener.OnEvery((*notary).note))
	s.send("a", "bad", "b", "c")
	stop := s.start(module)
	s.k.ReadAtLeast("out", 3)
	must(t, stop())
	s.k.SetCommit("notes", "in", 0, 2, "")
	s.start(module)
	// As with any listener, the seek has lost which emits Kafka has.
	s.wantOutcome("a b c", "a b b c c", "")
}

func TestGroupThatKafkaHasLostGoesOnFromTheDatabase(t *testing.T) {
	s := newScene(t)
	module := s.listener(listener.OnEvery((*notary).note))
	s.send("a", "b")
	stop := s.start(module)
	s.wantOutcome("a b", "a b", "")
	must(t, stop())
	harness.Eventually(t, "the group's deletion", func() bool {
		deleted, err := s.k.Admin.DeleteGroup(t.Context(), s.k.Name("notes"))
		return err == nil && deleted.Err == nil
	})
	s.send("c")
	s.start(module)
	s.wantOutcome("a b c", "a b c", "")
}

func TestTopicThatIsMadeAnewHasNoRecordTakenForAnOldOne(t *testing.T) {
	s := newScene(t)
	module := s.listener(listener.OnEvery((*notary).note))
	s.send("a", "b", "c")
	stop := s.start(module)
	s.wantOutcome("a b c", "a b c", "")
	must(t, stop())
	_, err := s.k.Admin.DeleteTopic(t.Context(), s.k.Name("in"))
	must(t, err)
	s.k.CreateTopic("in", 1)
	s.k.Client = s.k.NewClient()
	s.send("d")
	s.start(module)
	s.k.ReadAtLeast("out", 4)
	s.wantOutcome("a b c d", "a b c d", "")
}

func TestReplayedDeadLetterIsWritten(t *testing.T) {
	s := newScene(t)
	s.send("a")
	s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		if err := n.note(ctx, text); err != nil || n.calls.Load() > 1 {
			return err
		}
		return errors.New("a bug")
	})))
	letter := s.k.ReadAtLeast("in-dlt", 1)[0]
	replay := harness.Record("a", "a")
	replay.Headers = letter.Headers
	s.k.Produce("in", replay)
	s.wantOutcome("a", "a", "a")
}
