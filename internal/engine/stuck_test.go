package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

func TestALargeRecordBesideAStuckKeyHoldsUpNoOther(t *testing.T) {
	// Each of the partitions has 512 KiB.
	var topics []string
	for i := range 127 {
		topics = append(topics, fmt.Sprint("t", i))
	}
	large := strings.Repeat("x", 900_000)
	for name, records := range map[string][][2]string{
		"of another key":   {{"stuck", ""}, {"good", large}, {"good", large}, {"good2", ""}},
		"of the stuck key": {{"stuck", ""}, {"stuck", large}, {"stuck", large}, {"good", ""}},
		"that are stuck":   {{"stuck1", large}, {"stuck2", large}, {"stuck3", large}, {"good", ""}},
		"of every sort":    {{"stuck", large}, {"stuck", large}, {"good", large}, {"stuck", large}, {"good", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				s := &stuckKeys{done: map[string][]int64{}}
				r.start(plan.Listener{Topics: append(topics, "a")}, s.handle)
				for _, rec := range records {
					r.send("a", rec[0], rec[1])
				}
				r.wait(5 * time.Second)
				s.want(r, "good")
				s.recover()
				r.wait(time.Minute)
				s.want(r, "")
			})
		})
	}
}

func TestTheKeyOfAHandlerThatOutlivesItsOwnershipIsParked(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, sleeps)
		r.send("a", "hung", "1m")
		r.group.Revoked(r.t.Context(), partitionA, true)
		r.group.Assigned(partitionA)
		r.send("a", "hung", make([]string, 3000)...)
		r.send("a", "other", "0s")
		r.wait(10 * time.Second)
		r.wantCalls("1m", "0s")
		r.wait(3 * time.Minute)
		r.wantCommit("a", 3002)
	})
}

func TestAPartitionFullOfStuckRecordsSaysSo(t *testing.T) {
	for _, order := range []plan.Order{plan.ByKey, plan.Unordered, plan.ByPartition} {
		inBubble(t, func(r *rig) {
			s := &stuckKeys{done: map[string][]int64{}}
			r.start(plan.Listener{Order: order}, s.handle)
			for i := range 1100 {
				_ = r.Append(record.Record{TopicPartition: partitionA[0], Key: fmt.Append(nil, "stuck", i)})
			}
			r.wait(5 * time.Second)
			blocked := 0
			for _, p := range r.snapshot().Partitions {
				if p.Blocked {
					blocked++
				}
			}
			if logged := r.logs.FilterMessageSnippet("the partition waits").Len(); logged != 1 || (blocked == 1) != (order != plan.ByPartition) {
				r.t.Errorf("in order %d it was logged %d times, and %d partitions count as blocked", order, logged, blocked)
			}
			s.recover()
			r.wait(time.Minute)
			s.want(r, "")
		})
	}
}
