package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// startKeeping runs a listener that stores each record's value, and then calls then.
func (r *rig) startKeeping(then func(value string) error) {
	declared := &plan.Store{Name: "last"}
	r.start(plan.Listener{Topics: []string{"a"}, Stores: []*plan.Store{declared}, ExactlyOnce: true}, func(ctx context.Context, rec *record.Record) error {
		return errors.Join(call.Open[string](call.From(ctx), declared).Put("", string(rec.Value)), then(string(rec.Value)))
	})
}

// wantAnswer takes "" for an unavailable one.
func (r *rig) wantAnswer(want string) {
	r.t.Helper()
	found, err := r.Lookup(r.t.Context(), "k")
	if want == "" && !errors.Is(err, store.ErrUnavailable) || want != "" && (len(found) != 1 || string(found[0].Data) != `"`+want+`"`) {
		r.t.Fatalf("the answer is %s, %v; want %q", found, err, want)
	}
}

func TestAQueryNeverSeesWhatAFailingHandlerHasWritten(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.startKeeping(func(value string) error {
			time.Sleep(time.Second)
			return map[string]error{"bad": errDown}[value]
		})
		r.send("a", "k", "good")
		r.wait(2 * time.Second)
		r.send("a", "k", "bad")
		r.wantAnswer("good")
	})
}

func TestAQueryNeverSeesWhatIsNotCommitted(t *testing.T) {
	inBubble(t, func(r *rig) {
		until := time.Now().Add(5 * time.Second)
		r.before = func(context.Context, []*record.Out, time.Duration) error {
			return map[bool]error{true: errDown}[time.Now().Before(until)]
		}
		r.startKeeping(func(string) error { return nil })
		r.send("a", "k", "new")
		r.wantAnswer("")
		r.wait(5 * time.Second)
		r.wantAnswer("new")
	})
}

func TestAReplicaThatHasNotHeardOfItsExpulsionGivesNoAnswer(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.startKeeping(func(string) error { return nil })
		r.send("a", "k", "old")
		r.wantAnswer("old")
		synctest.Wait()
		r.owners.describe = func(context.Context) (map[record.TopicPartition]string, error) {
			return map[record.TopicPartition]string{partitionA[0]: "heir"}, nil
		}
		r.wantAnswer("")
	})
}

func TestTheCommitsOfAnIdleJoinAreRenewed(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{Stores: []*plan.Store{{Name: "s"}}, ExactlyOnce: true}, sleeps)
		saved := func() (version uint64) {
			each(r.set.assigned(), func(o *assignedPartition) { version = o.Saved() })
			return version
		}
		r.wait(time.Second)
		before := saved()
		if r.wait(time.Minute); saved() == before {
			t.Error("nothing was committed for a minute")
		}
	})
}
