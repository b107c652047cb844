package engine

import (
	"context"
	"time"

	"go.uber.org/zap"
)

const (
	noticeInterval = 2 * time.Second
	// renewInterval is below the shortest offsets.retention.minutes. However alive a group is, a broker
	// expires a commit by its age if the group has no members, or none that subscribes to its topic.
	// Under KIP-848 it also does so the moment that the last member has left.
	renewInterval = 30 * time.Second
)

// keepUp does what partitions need as time passes, whether or not the brokers answer. It has their
// commits renewed, and notes since when handlers run, which saves a clock for each record.
func (e *Engine) keepUp(ctx context.Context) {
	for notices, renewals := time.Tick(noticeInterval), time.Tick(renewInterval); ; {
		select {
		case <-notices:
			for _, o := range e.set.all() {
				o.update(func() { e.notice(o) })
			}
		case <-renewals:
			each(e.set.assigned(), (*assignedPartition).Renew)
		case <-ctx.Done():
			return
		}
	}
}

// notice needs the lock.
func (e *Engine) notice(o *assignedPartition) {
	o.Notice(time.Now())
	blocked := o.Blocked()
	if blocked && !o.blocked {
		e.log.Error("the partition waits for its stuck records, and no more of its stuck keys can be parked",
			o.fields(zap.Int("records", o.Totals().InFlight), zap.Int("parked_keys", o.inputs[0].Parked()))...)
	}
	o.blocked = blocked
}
