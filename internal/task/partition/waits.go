package partition

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
)

// waits are all that waits for a time.
type waits struct {
	alarms *Alarms
	// ticked is the time of the last Tick.
	ticked time.Time
	// held has the lanes that will run again. Of those, gathering has the ones that wait for
	// their batch to fill, with one more than its bytes.
	held      clock.Queue[*lane]
	gathering map[*lane]int
}

func newWaits(alarms *Alarms) waits {
	return waits{alarms: alarms, gathering: map[*lane]int{}}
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
		p.ticks++
		p.addTick(&task{Task: process.Tick(p.inputs[0].ID, []byte(key), watermark), alarm: true})
	}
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
		p.ticks++
		tick := &task{Task: process.Tick(p.inputs[0].ID, key, time.Time{})}
		tick.Replayed = replayed
		lane.PushFront(tick)
	} else {
		p.alarms.Set(string(key), at)
	}
}

// gather holds a lane until at, or until it has more records. Without an order, each record has
// come in a lane of its own, and they join the one that is gathering.
func (p *Partition) gather(lane *lane, at time.Time) {
	into := lane
	if p.order == plan.Unordered {
		for into = range p.gathering {
		}
	}
	bytes := max(1, p.gathering[into])
	for t := range lane.Items() {
		bytes += len(t.Record.Key) + len(t.Record.Value)
	}
	if into == lane {
		p.held.Set(lane, at)
	} else {
		for lane.Len() > 0 {
			p.lanes.Add(into.ID, lane.Pop())
		}
		p.lanes.Release(lane)
	}
	if p.gathering[into] = bytes; into != lane && (into.Len() >= p.batch.Records || bytes > p.batch.Bytes) {
		p.release(into)
	}
}

// endGathering lets batches go as they are, once nothing else can make room for more records.
func (p *Partition) endGathering() {
	if len(p.gathering) == 0 || p.lanes.Ready() || p.Busy() {
		return
	}
	lanes := slices.SortedFunc(maps.Keys(p.gathering), func(a, b *lane) int { return cmp.Compare(a.First().Record.Offset, b.First().Record.Offset) })
	for _, lane := range lanes {
		lane.First().Since = time.Time{}
		p.release(lane)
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
