package partition

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
)

// Turn is the right to run the first tasks of a lane, or a run's next record. A worker uses one again and again.
type Turn struct {
	// Tasks are the worker's own, from Next until Done.
	Tasks []*process.Task
	// First is their first record. Noticed is when [Partition.Notice] first saw the turn, or zero.
	First   *record.Record
	Noticed time.Time

	epoch, laneID uint64
	// lane is the one held for the turn, in the partition's current epoch, if any.
	lane *lane
	// index is the turn's among the running ones.
	index int
	left  []*task
	// own is the task for the records of runs.
	own *task
	// viewed is set if the record has begun in a run, and so is a view of its fetch.
	viewed bool
	// merged is set if the lane has many keys.
	merged bool
}

// InRun reports whether the turn has its record from the backlog.
func (t *Turn) InRun() bool { return t.own != nil && t.own.input != nil }

// Ready reports whether Next has a turn to give.
func (p *Partition) Ready() bool {
	return p.phase == Running && len(p.holding) == 0 && (p.lanes.Ready() > 0 || p.runnable() != nil)
}

// Next starts a turn. Ready must be true.
func (p *Partition) Next(turn *Turn) {
	turn.epoch, turn.index, turn.Noticed = p.epoch, len(p.running), time.Time{}
	p.running = append(p.running, turn)
	if turn.viewed = p.lanes.Ready() == 0; turn.viewed {
		in := p.next()
		turn.First = in.backlog[0]
		p.nextInRun(turn, in)
		return
	}
	lane := p.lanes.Next()
	turn.lane, turn.laneID, turn.First = lane, lane.ID, lane.First().Record
	if p.batch == nil {
		turn.Tasks = append(turn.Tasks[:0], &lane.First().Task)
		return
	}
	if turn.Tasks, turn.merged = turn.Tasks[:0], p.members[lane] != nil; p.filling == lane {
		p.filling = nil
	}
	size := p.batch.Records
	if (p.exactlyOnce || p.overtakes) && p.isParked(lane.ID) {
		// The commit could not say that a record has overtaken another of its key.
		size, lane.First().Since = 1, time.Time{}
	}
	for t := range lane.Items() {
		if turn.Tasks = append(turn.Tasks, &t.Task); len(turn.Tasks) == size {
			return
		}
	}
}

// Running returns the turns that are not done, also those that no longer count.
func (p *Partition) Running() []*Turn { return p.running }

// Busy reports whether a turn is running whose result would still count.
func (p *Partition) Busy() bool {
	return slices.ContainsFunc(p.running, func(t *Turn) bool { return t.epoch == p.epoch })
}

// Handling reports whether such a turn is the key's, whose state may then be half changed.
func (p *Partition) Handling(key string) bool {
	return slices.ContainsFunc(p.running, func(t *Turn) bool { return t.epoch == p.epoch && string(t.First.Key) == key })
}

// Notice is for every few seconds. A turn that it sees twice is stuck, even if it no longer counts.
func (p *Partition) Notice(now time.Time) {
	p.endRun()
	for _, t := range p.running {
		if t.Noticed.IsZero() {
			t.Noticed = now
		} else if t.lane != nil && p.phase == Running {
			p.stuck[t.lane] = true
		}
	}
	if p.phase == Running {
		if p.admit(); p.ordered != nil && p.ordered.moved {
			p.version++
		}
	}
}

// Done ends a turn. The finished records and their effects are entered in one step, so any
// moment between two calls is a consistent cut.
func (p *Partition) Done(turn *Turn, result *process.Result) {
	last := p.running[len(p.running)-1]
	p.running[turn.index], last.index = last, turn.index
	p.running = p.running[:len(p.running)-1]
	if p.run == turn && p.finishInRun(turn, result) {
		turn.First = nil
		return
	} else if p.run == turn {
		p.endRun()
	}
	if t := turn.Tasks[0]; turn.viewed && !t.Finished {
		t.Record = t.Record.Detached()
	}
	lane, key := turn.lane, turn.First.Key
	turn.lane, turn.First = nil, nil
	if turn.epoch != p.epoch {
		if clear(turn.Tasks); lane != nil {
			if p.unstick(lane); turn.merged {
				p.splitAfter(lane, new(process.Result))
			}
			p.lanes.Release(lane)
			p.admit()
		}
		return
	}

	more, replayed := lane.Len() > len(turn.Tasks), turn.Tasks[0].Muted
	if p.removeFinished(turn, lane); p.spread() {
		p.pace += (min(result.Took, slowPace) - p.pace) / 8
	}
	for _, in := range p.inputs {
		if len(in.parked) > 0 {
			in.noteParked(lane.ID)
		}
	}
	// Before the effects, which may end at a place to cut.
	p.setDeadline(key, result)
	p.keep(result)
	if p.phase != Running {
		return
	}
	if turn.merged {
		p.splitAfter(lane, result)
	}
	if len(p.stuck) > 0 && result.Next != process.Again {
		p.unstick(lane)
	}
	if result.Wake != nil {
		p.wake(lane, key, *result.Wake, replayed)
	}
	switch {
	case result.Next == process.Done || result.Next == process.Gather && more:
		p.lanes.Release(lane)
	case result.Next == process.Gather:
		p.gather(lane, result.At)
	case result.Next == process.Again:
		p.held.Set(lane, result.At)
		if result.Failed {
			p.stuck[lane] = true
		}
	case result.Next == process.Hold:
		p.held.Set(lane, p.ticked.AddDate(100, 0, 0))
		p.stuck[lane], p.holding[lane] = true, true
	}
	p.admit()
}

func (p *Partition) removeFinished(turn *Turn, lane *lane) {
	for range turn.Tasks {
		if t := lane.Pop(); t.Finished {
			p.noteOvertaken(t, turn.left)
			p.finish(t)
		} else {
			turn.left = append(turn.left, t)
		}
	}
	for _, t := range slices.Backward(turn.left) {
		lane.PushFront(t)
	}
	clear(turn.left)
	turn.left = turn.left[:0]
}

func (p *Partition) finish(t *task) {
	if t.Entry != nil {
		p.untrack(t)
	}
	if t.size > 0 {
		p.leaveLedger(t)
		p.version++
		p.parkedTasks--
		p.totals.InFlight--
		p.totals.InFlightBytes -= t.size
	} else if p.ticks--; t.alarm {
		delete(p.alarms.ringing, string(t.Record.Key))
	}
	*t = task{}
	spareTasks.Put(t)
}
