package engine

import (
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
)

// watchEnds keeps the lag true, lets alarms ring, and has the clock move watermarks. Fetches would not do: a paused partition,
// whose lag matters most, has none.
func (e *Engine) watchEnds(ctx context.Context) {
	// A listener whose watermarks go by the clock cannot wait for the others' round.
	for round, ticks := e.cluster.NextRound(), time.Tick(clockInterval(e.listener)); ; {
		select {
		case <-round:
			e.askEnds(ctx, e.cluster.Ends.Ask, e.set.assigned())
			round = e.cluster.NextRound()
		case <-ticks:
			e.askEnds(ctx, e.cluster.Admin.Bounds, e.set.assigned())
		case <-e.set.endsWanted:
			began := time.Now()
			wanting := slices.DeleteFunc(slices.Clone(e.set.assigned()), func(o *assignedPartition) bool { return !some([]*assignedPartition{o}, (*assignedPartition).WantsEnds) })
			// A steady flow of timers must not keep the brokers busy.
			if answered := e.askEnds(ctx, e.cluster.Admin.Bounds, wanting); answered {
				clock.Sleep(ctx, min(4*time.Since(began), 50*time.Millisecond))
			} else {
				clock.Sleep(ctx, 100*time.Millisecond)
			}
		case <-ctx.Done():
			return
		}
	}
}

// askEnds keeps the last known ends where it gets no answer. The clients log the outage.
func (e *Engine) askEnds(ctx context.Context, ask func(context.Context, []record.TopicPartition) (map[record.TopicPartition]kafka.Bounds, error), all []*assignedPartition) (answered bool) {
	var ids []record.TopicPartition
	type fetched struct {
		epoch    uint64
		position int64
	}
	before := map[*input]fetched{}
	each(all, func(o *assignedPartition) {
		for _, in := range o.inputs {
			ids, before[in] = append(ids, in.ID), fetched{o.Epoch(), in.Position()}
		}
	})
	if len(ids) == 0 {
		return true
	}
	now := e.set.clock.Now()
	bounds, err := ask(ctx, ids)
	answered = err == nil
	for _, o := range all {
		o.update(func() {
			heard := 0
			for _, in := range o.inputs {
				if b, known := bounds[in.ID]; known && o.Phase() == partition.Running {
					if !in.history.Believes(b) {
						answered = false
						continue
					}
					in.low, in.high, heard = b.Low, b.High, heard+1
					in.End(b.High, now)
				}
			}
			for _, in := range o.inputs {
				if heard == len(o.inputs) && heard > 1 && before[in].epoch == o.Epoch() {
					in.Vouch(before[in].position)
				}
			}
		})
	}
	return answered
}
