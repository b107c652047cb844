package engine

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

func TestABatchHandlersStuckKeyIsParkedAndHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(r *rig) {
		var down atomic.Bool
		var handled, calls atomic.Int64
		down.Store(true)
		r.batch = &plan.Batch{Records: 50, Bytes: 1 << 20, Wait: 100 * time.Millisecond, Handle: func(_ context.Context, records []*record.Record, errs []error) error {
			calls.Add(1)
			for i, rec := range records {
				if down.Load() && string(rec.Key) == "stuck" {
					errs[i] = errDown
				} else {
					handled.Add(1)
				}
			}
			return nil
		}}
		r.start(plan.Listener{}, nil)
		for i := range 30 {
			r.send("a", "stuck", make([]string, 100)...)
			r.send("a", strings.Repeat("k", 1+i%7), make([]string, 10)...)
		}
		r.wait(time.Minute)
		parked := 0
		for _, p := range r.snapshot().Partitions {
			parked += p.Parked
		}
		if handled.Load() != 300 || parked != 1 {
			r.t.Fatalf("%d other records were handled, and %d keys are parked", handled.Load(), parked)
		}
		down.Store(false)
		calls.Store(0)
		if r.wait(time.Minute); handled.Load() != 3300 || calls.Load() > 200 {
			r.t.Errorf("%d records were handled, the parked ones in %d calls", handled.Load(), calls.Load())
		}
		r.wantCommit("a", 3300)
	})
}

func TestBatchesThatShareNoKeyRunSideBySide(t *testing.T) {
	for order, want := range map[plan.Order]int64{plan.ByKey: 8, plan.ByPartition: 2} {
		inBubble(t, func(r *rig) {
			var started atomic.Int64
			r.batch = &plan.Batch{Records: 2, Bytes: 1 << 20, Wait: time.Second, Handle: func(_ context.Context, records []*record.Record, _ []error) error {
				started.Add(int64(len(records)))
				time.Sleep(time.Second)
				return nil
			}}
			r.start(plan.Listener{Order: order}, nil)
			for _, key := range "abcdabefgh" {
				r.send("a", string(key), "")
			}
			if started.Load() != want {
				r.t.Errorf("in order %d, %d records have started, want %d", order, started.Load(), want)
			}
			r.wait(time.Minute)
			r.wantCommit("a", 10)
		})
	}
}
