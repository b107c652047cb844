package engine

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

func TestWorkersRunKeysInParallelAndPartitionsTakeTurns(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, sleeps)
		for key := range 40 {
			r.send("a", strconv.Itoa(key), "1s")
		}
		if busy := r.snapshot().BusyWorkers; busy != 4 {
			r.t.Errorf("%d workers are busy", busy)
		}
		r.send("b", "k", "0s")
		r.wait(1500 * time.Millisecond)
		r.wantCommit("b", 1)
		r.wait(9 * time.Second)
		r.wantCommit("a", 40)
	})
}

func TestHandlersWaitWhileTheirEffectsCannotBeStored(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.settings.MaxInFlightBytes = 1 << 20
		r.before = func(ctx context.Context, _ []*record.Out, _ time.Duration) error {
			clock.Sleep(ctx, time.Minute)
			return nil
		}
		r.start(plan.Listener{}, emits(256<<10))
		r.send("a", "k", make([]string, 8)...)
		r.wantCalls(make([]string, 4)...)
		r.wait(10 * time.Minute)
		r.wantOut(8)
	})
}

// backlog has n records in partition a, each with a key of its own, before the listener starts.
func (r *rig) backlog(n int, value func(i int) string) {
	if _, err := r.prepare(&plan.Listener{Group: "g", Topics: []string{"a"}}); err != nil {
		r.t.Fatal(err)
	}
	for i := range n {
		r.send("a", strconv.Itoa(i), value(i))
	}
}

func (r *rig) wantHandlers(want int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) != want {
		r.t.Fatalf("%d handlers have started, want %d", len(r.calls), want)
	}
}

func TestRecordsPassAHandlerThatBlocksInTheMiddleOfARun(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.backlog(3000, func(i int) string { return map[bool]string{true: "1s", false: "0s"}[i == 2500] })
		r.start(plan.Listener{}, sleeps)
		r.wantHandlers(2501)
		r.wait(5 * time.Millisecond)
		r.wantHandlers(3000)
	})
}

func TestOneHotPartitionUsesAllWorkers(t *testing.T) {
	inBubble(t, func(r *rig) {
		const quick, slow, each = 2500, 4000, 50 * time.Microsecond
		r.backlog(quick+slow, func(i int) string { return map[bool]string{true: "0s", false: each.String()}[i < quick] })
		r.start(plan.Listener{}, sleeps)
		r.wait(slow * each / 4 * 11 / 10)
		r.wantHandlers(quick + slow)
	})
}
