package engine

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/record"
)

const (
	noticeInterval = 2 * time.Second
	// renewInterval is below the shortest offsets.retention.minutes. However alive a group is, a broker
	// expires a commit by its age if the group has no members, or none that subscribes to its topic.
	// Under KIP-848 it also does so the moment that the last member has left.
	renewInterval = 30 * time.Second
)

// watchEnds keeps the lag true, and lets alarms ring. Fetches would not do: a paused partition,
// whose lag matters most, has none. It also notes since when handlers run, which saves a clock
// for each record.
func (e *Engine) watchEnds(ctx context.Context) {
	notices, renewals := time.Tick(noticeInterval), time.Tick(renewInterval)
	for {
		select {
		case <-notices:
			for _, o := range e.set.all() {
				o.update(func() { e.notice(o) })
			}
			e.askEnds(ctx, e.set.assigned())
		case <-e.set.endsWanted:
			began := time.Now()
			wanting := slices.DeleteFunc(slices.Clone(e.set.assigned()), func(o *owned) bool { return !some([]*owned{o}, (*owned).WantsEnds) })
			// A steady flow of timers must not keep the brokers busy.
			if answered := e.askEnds(ctx, wanting); answered {
				clock.Sleep(ctx, min(4*time.Since(began), 50*time.Millisecond))
			} else {
				clock.Sleep(ctx, 100*time.Millisecond)
			}
		case <-renewals:
			each(e.set.assigned(), (*owned).Renew)
		case <-ctx.Done():
			return
		}
	}
}

// askEnds keeps the last known ends where it gets no answer. The clients log the outage.
func (e *Engine) askEnds(ctx context.Context, all []*owned) (answered bool) {
	var ids []record.TopicPartition
	for _, o := range all {
		ids = append(ids, o.inputIDs()...)
	}
	if len(ids) == 0 {
		return true
	}
	now := e.set.clock.Now()
	bounds, err := e.cluster.Admin.Bounds(ctx, ids)
	answered = err == nil
	for _, o := range all {
		o.update(func() {
			for _, in := range o.inputs {
				if b, known := bounds[in.ID]; known && o.Phase() == partition.Running {
					if !in.history.believes(b) {
						answered = false
						continue
					}
					in.low, in.high = b.Low, b.High
					in.End(b.High, now)
				}
			}
		})
	}
	return answered
}

// notice needs the lock.
func (e *Engine) notice(o *owned) {
	o.Notice(time.Now())
	blocked := o.Blocked()
	if blocked && !o.blocked {
		e.log.Error("the partition waits for its stuck records, and no more of its stuck keys can be parked",
			o.fields(zap.Int("records", o.Totals().InFlight), zap.Int("parked_keys", o.inputs[0].Parked()))...)
	}
	o.blocked = blocked
}
