package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// sleeps ignores its context for as long as the record's value says.
func sleeps(_ context.Context, r *record.Record) error {
	d, _ := time.ParseDuration(string(r.Value))
	time.Sleep(d)
	return nil
}

func TestAKeyDoesNotRunTwiceAtOnceAfterItsPartitionComesBack(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, sleeps)
		r.send("a", "slow", "1m")
		r.group.Revoked(r.t.Context(), partitionA, true)
		r.group.Assigned(partitionA)
		r.send("a", "other", "0s")
		r.wait(59 * time.Second)
		r.wantCalls("1m", "0s")
		r.wait(2 * time.Minute)
		r.wantCalls("1m", "0s", "1m")
		r.wantCommit("a", 2)
	})
}

func TestARevokeCommitsTheRunningHandlerAndStartsNoOther(t *testing.T) {
	inBubble(t, func(r *rig) {
		var events []string
		note := func(event string) func(context.Context, []record.TopicPartition) error {
			return func(_ context.Context, ids []record.TopicPartition) error {
				events = append(events, fmt.Sprint(event, ids))
				return nil
			}
		}
		r.start(plan.Listener{Hooks: plan.Hooks{Assigned: note("+"), Revoked: note("-")}}, sleeps)
		r.send("a", "k", "3s", "1s")
		began := time.Now()
		if r.group.Revoked(r.t.Context(), partitionA, false); time.Since(began) != 3*time.Second {
			r.t.Errorf("it took %v", time.Since(began))
		}
		r.wantCommit("a", 1)
		r.wait(time.Minute)
		r.wantCalls("3s")
		if err := r.stop(); err != nil || !slices.Equal(events, []string{"+[a/0 b/0]", "-[a/0]", "-[b/0]"}) {
			r.t.Errorf("got %v after %v", err, events)
		}
	})
}

func TestAShutdownCancelsAHandlerThatOutlastsItsShare(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, func(ctx context.Context, _ *record.Record) error { <-ctx.Done(); return nil })
		r.send("a", "k", "1")
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), "still running after 6s") {
			r.t.Errorf("got %v", err)
		}
		r.wantCommit("a", 0)
	})
}
