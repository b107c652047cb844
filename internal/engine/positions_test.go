package engine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
)

func (r *rig) wantCount(key, want string) {
	r.t.Helper()
	r.wait(time.Second)
	if found, err := r.Lookup(r.t.Context(), key); err != nil || len(found) != 1 || string(found[0].Data) != want {
		r.t.Fatalf("key %s has %s, %v; want %s", key, found, err, want)
	}
}

// restartAt stops the listener, and starts it again after someone has set its commit.
func (r *rig) restartAt(commit record.Commit, handler func(context.Context, *record.Record) error) {
	r.wait(time.Second)
	_ = r.stop()
	commit.TopicPartition = partitionA[0]
	if err := r.Commit(r.t.Context(), "g", []record.Commit{commit}); err != nil {
		r.t.Fatal(err)
	}
	r.start(stateful, handler)
}

func TestACommitThatIsMovedBackUnderItsStateCountsNothingTwice(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(stateful, counts)
		r.send("a", "k", "1", "2")
		r.wait(time.Second)
		backup, _ := r.Committed(r.t.Context(), "g", partitionA)
		r.send("a", "k", "3")
		for own, commit := range []record.Commit{{Offset: 0}, backup[0]} {
			r.restartAt(commit, counts)
			r.wantCount("k", "3")
			r.wantCommit("a", 3)
			if n := r.logs.FilterMessageSnippet("only a part of a transaction").Len(); n != own {
				r.t.Errorf("at commit %d, a torn transaction is suspected %d times", commit.Offset, n)
			}
		}
	})
}

func TestACommitThatIsMovedPastAStuckRecordSkipsOnlyThat(t *testing.T) {
	inBubble(t, func(r *rig) {
		handler := func(ctx context.Context, rec *record.Record) error {
			if string(rec.Value) == "stuck" {
				return errDown
			}
			return counts(ctx, rec)
		}
		r.start(stateful, handler)
		r.send("a", "bad", "stuck", "behind")
		r.send("a", "k", "1", "2")
		r.restartAt(record.Commit{Offset: 1}, handler)
		r.wantCount("k", "2")
		r.wantCount("bad", "1")
	})
}

func TestASeekThatKeepsTheStateIsFollowedAlsoAfterARestart(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(stateful, counts)
		r.send("a", "k", "1", "2")
		r.restartAt(record.Commit{Offset: 0, Metadata: changelog.Sought}, func(context.Context, *record.Record) error { return errDown })
		r.wait(time.Second)
		_ = r.stop()
		r.start(stateful, counts)
		r.wantCount("k", "4")
	})
}

func TestAJoinedTopicWhoseCommitIsDeletedGoesOnFromTheState(t *testing.T) {
	inBubble(t, func(r *rig) {
		joined := stateful
		joined.Topics = []string{"a", "b"}
		r.start(joined, counts)
		r.send("b", "k", "1", "2")
		r.wait(time.Second)
		_ = r.stop()
		kept, _ := r.Committed(r.t.Context(), "g", partitionA)
		_ = errors.Join(r.DeleteGroup(r.t.Context(), "g"), r.Commit(r.t.Context(), "g", kept))
		r.start(joined, counts)
		r.wantCount("k", "2")
	})
}
