package engine

import (
	"context"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

func (r *rig) wantStarted(a, b bool) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started["a"] != a || r.started["b"] != b {
		r.t.Fatalf("fetching: %v", r.started)
	}
}

func TestAFullPartitionIsPausedAloneAndGoesOnWhereItWas(t *testing.T) {
	inBubble(t, func(r *rig) {
		gate := make(chan struct{})
		r.start(plan.Listener{}, func(_ context.Context, rec *record.Record) error {
			if rec.Topic == "a" {
				<-gate
			}
			return nil
		})
		r.send("a", "k", make([]string, 5000)...)
		r.wait(time.Second)
		r.wantStarted(false, true)
		if held := r.snapshot().InFlight; held > partition.MaxInFlight+3*kafka.MaxPollRecords {
			r.t.Errorf("it holds %d records", held)
		}
		r.send("b", "k", "")
		r.wait(time.Second)
		r.wantCommit("b", 1)
		close(gate)
		r.wait(time.Second)
		r.wantStarted(true, true)
		r.wantCommit("a", 5000)
		r.wantCalls(make([]string, 5001)...)
	})
}

func TestABatchThatGoesBackHasItsRecordsHandledAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, sleeps)
		r.send("a", "k", "0", "1")
		r.wait(time.Second)
		r.mu.Lock()
		r.polled = func(batches []kafka.Batch) { batches[0].Records[0].Offset = 1 }
		r.mu.Unlock()
		r.send("a", "k", "2")
		r.wait(time.Second)
		r.wantCalls("0", "1", "1", "2")
	})
}
