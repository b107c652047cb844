package partition

import (
	"iter"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
)

// waits are all that waits for a time.
type waits struct {
	alarms *Alarms
	// ticked is the time of the last Tick.
	ticked time.Time
	// held has the lanes that will run again.
	held clock.Queue[*lane]
}

// WakeAt is when Tick next has something to do, or zero.
func (p *Partition) WakeAt() time.Time {
	if p.phase != Running || p.held.Len() == 0 && p.alarms == nil {
		return time.Time{}
	}
	_, held := p.held.First()
	_, alarm := p.alarms.next()
	if !alarm.After(p.ticked) && alarm.After(p.watermark()) {
		// It waits for records, not for a time.
		return held
	} else if held.IsZero() || !alarm.IsZero() && alarm.Before(held) {
		return alarm
	}
	return held
}

// Tick releases the lanes whose time has come, and rings the alarms that the watermark has passed too.
func (p *Partition) Tick(now time.Time) {
	due := func(at time.Time) bool { return p.phase == Running && !at.IsZero() && !at.After(now) }
	for lane, at := p.held.First(); due(at); lane, at = p.held.First() {
		p.release(lane)
	}
	p.ticked = now
	watermark := earlier(p.watermark(), now)
	for key, at := p.alarms.next(); due(at) && !at.After(watermark); key, at = p.alarms.next() {
		p.alarms.ring(key)
		tick := p.newTick([]byte(key), watermark)
		tick.alarm = true
		p.addTick(tick)
	}
}

// newTick returns one that is to fire a key's wall-clock deadlines up to a time.
func (p *Partition) newTick(key []byte, until time.Time) *task {
	p.ticks++
	tick := spareTasks.Get().(*task)
	if tick.Task = process.Tick(p.inputs[0].ID, key, until); p.ordered != nil {
		p.ordered.track(tick, &order.Entry{Now: p.ordered.cursor.Time})
	}
	return tick
}

func (p *Partition) release(lane *lane) {
	p.held.Set(lane, time.Time{})
	delete(p.gathering, lane)
	delete(p.holding, lane)
	p.lanes.Release(lane)
}

// wake follows a turn that has changed when its key needs a tick.
func (p *Partition) wake(lane *lane, key []byte, at time.Time, replayed bool) {
	if at.Equal(timeline.AtOnce) {
		tick := p.newTick(key, time.Time{})
		tick.Muted = replayed
		lane.PushFront(tick)
	} else {
		p.alarms.Set(string(key), at)
	}
}

// GiveUp has the record at that offset dead-lettered, and reports whether it was waiting after a failure.
func (in *Input) GiveUp(offset int64) bool {
	p := in.of
	for lane := range p.held.Keys() {
		if first := lane.First(); p.phase == Running && first.Record.TopicPartition == in.ID && first.Record.Offset == offset && first.GiveUp() {
			p.release(lane)
			return true
		}
	}
	return false
}

// Waiting yields the first task of each lane that waits for another attempt.
func (p *Partition) Waiting() iter.Seq[*process.Task] {
	return func(yield func(*process.Task) bool) {
		for lane := range p.held.Keys() {
			if p.phase != Running || p.gathering[lane] == 0 && !yield(&lane.First().Task) {
				return
			}
		}
	}
}
