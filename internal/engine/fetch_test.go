package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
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
		r.start(plan.Listener{Order: plan.ByPartition}, func(_ context.Context, rec *record.Record) error {
			if rec.Topic == "a" {
				<-gate
			}
			return nil
		})
		r.send("a", "k", make([]string, 5000)...)
		r.wait(time.Second)
		r.wantStarted(false, true)
		if held := r.snapshot().InFlight; held > partition.MaxInFlight+2*maxBacklog {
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

func TestTheBytesInFlightAreBoundedWhateverThePartitions(t *testing.T) {
	for _, bytes := range []int{10 << 10, 900 << 10} {
		inBubble(t, func(r *rig) {
			r.settings.MaxInFlightBytes = 4 << 20
			l := plan.Listener{Order: plan.ByPartition}
			for i := range 40 {
				l.Topics = append(l.Topics, fmt.Sprint("t", i))
			}
			var down atomic.Bool
			down.Store(true)
			r.start(l, func(context.Context, *record.Record) error { return map[bool]error{true: errDown}[down.Load()] })
			values := slices.Repeat([]string{strings.Repeat("x", bytes)}, 2<<20/bytes)
			for _, topic := range l.Topics {
				r.send(topic, "k", values...)
			}
			for range 20 {
				if r.wait(time.Second); r.snapshot().InFlightBytes > r.settings.MaxInFlightBytes+2*kafka.MaxPollBytes {
					r.t.Fatalf("it holds %d bytes", r.snapshot().InFlightBytes)
				}
			}
			down.Store(false)
			r.wait(time.Minute)
			for _, topic := range l.Topics {
				r.wantCommit(topic, int64(len(values)))
			}
		})
	}
}

func TestStuckPartitionsLeaveRoomForAHealthyOne(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.settings.MaxInFlightBytes = 1 << 20
		r.start(plan.Listener{Order: plan.ByPartition, Topics: []string{"a", "b", "c", "d"}}, func(_ context.Context, rec *record.Record) error {
			return map[bool]error{true: errDown}[rec.Topic != "d"]
		})
		for _, topic := range []string{"a", "b", "c", "d"} {
			r.send(topic, "k", slices.Repeat([]string{strings.Repeat("x", 10<<10)}, 500)...)
		}
		r.wait(5 * time.Second)
		r.wantCommit("d", 500)
	})
}
