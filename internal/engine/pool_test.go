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
