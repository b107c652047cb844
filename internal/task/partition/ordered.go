package partition

import (
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/sorter"
)

// In time order, a record goes from its backlog to a queue (intake.go), and from there to its lane once the
// watermark has passed it. The partition reads on only while none is due. So it never stops short of a mark that
// it needs, and whether a record is late depends on the log alone. Its ledgers have only the
// commits, and a note says which records after those are finished (note.go).

const (
	// maxLane is how many records of one key are in flight. That is all the room which a key keeps once it is stuck.
	maxLane = 100
	// enoughReady is how many lanes wait for a worker. What is due is cheaper to keep in its queue, and a task that
	// runs soon after it was made is still in the CPU's cache.
	enoughReady = 16
	// maxParkedKeys and parkedShare, a multiple of the queues' memory, bound what stuck keys may put aside.
	maxParkedKeys, parkedShare = 500, 64
)

// Ordered is what a partition in time order starts with.
type Ordered struct {
	// Emitted, while state is being rebuilt, has as finished the records whose emits Kafka has from an earlier reading.
	Note, Emitted order.Note
	// Deadlines has each key's first.
	Deadlines clock.Queue[string]
	// Space is closed when the partition is dropped.
	Space sorter.Space
	// Failed hears once why the partition cannot go on.
	Failed func(error)
}

// ordered is a partition's state in time order.
type ordered struct {
	*Ordered
	*plan.TimeOrder
	waiting *sorter.Queue
	// cursor is the first position that has not left that queue.
	cursor order.Position
	// tasks has those in flight, ticks included.
	tasks []*task
	// ticking has the keys whose deadlines have a tick. That comes after whatever sets their first, and ends by telling it.
	ticking map[string]*task
	// aside is by the key's hash.
	aside      map[uint64]*asideKey
	asideBytes int
	// blockedAt, unless 0, is the size of what is due and has no room.
	blockedAt int
	// moved is set if the note has changed in a way that no one waits for.
	moved, failed bool
	intake
	marking
}

// asideKey is a parked key. All of its records from a position on are in a queue of their own.
type asideKey struct {
	from  order.Position
	queue *sorter.Queue
	// ticks wait until it has caught up.
	ticks []*task
}

func (t *ordered) fail(err error) {
	if !t.failed {
		t.failed = true
		t.Failed(err)
	}
}

// admitInOrder is admit in time order.
func (p *Partition) admitInOrder() {
	t := p.ordered
	for p.phase == Running && !t.failed && (p.recovering() || p.handOver()) {
		if in := p.next(); in != nil && len(in.backlog) > 0 {
			in.takeIn(in.pop())
		} else if !p.followClock() {
			break
		}
	}
	if err := t.Space.Err(); err != nil {
		t.fail(err)
	} else if t.blockedAt > 0 {
		p.endGathering()
	}
}

// handOver puts in flight what the watermark has passed, and reports whether there was room for all of it.
func (p *Partition) handOver() bool {
	t, watermark := p.ordered, p.lowest().watermark
	t.blockedAt = 0
	for key, k := range t.aside {
		p.catchUpAside(key, k)
	}
	for {
		e := t.waiting.First()
		if t.Space.Err() != nil {
			return false
		}
		behind := e != nil && e.Before(&t.cursor)
		due, reached := behind || e != nil && (e.Time < watermark || t.Arrival && !t.Step && e.Time == watermark), watermark
		if due {
			reached = e.Time
		}
		if reached > t.cursor.Time {
			t.cursor = order.Position{Time: reached}
			p.noteMove()
		}
		if !behind && !p.tickDeadlines() {
			return false
		} else if !due {
			return true
		} else if !p.place(e, behind) {
			t.blockedAt = e.Record.Size()
			return false
		} else if !behind {
			t.cursor = e.Next()
		}
	}
}

// hasEnoughReady does not count stuck lanes, or their attempts could keep all others out. A batch wants all that it can get.
func (p *Partition) hasEnoughReady() bool {
	return p.ordered != nil && p.batch == nil && p.lanes.Ready() >= enoughReady+len(p.stuck)
}

// Refill follows [Partition.Next], and reports whether it has put more in flight, since the workers have taken all that was ready.
func (p *Partition) Refill() bool {
	wanted := p.ordered != nil && p.ordered.blockedAt > 0 && p.lanes.Ready() == 0
	if wanted {
		p.admit()
	}
	return wanted && p.lanes.Ready() > 0
}

// noteMove has a change of the cursor committed: soon if another step waits for it, and else with the next notice.
func (p *Partition) noteMove() {
	if p.ordered.moved = true; p.feeds {
		p.version++
	}
}

// place moves the first entry to its lane or, if that is stuck, aside. It reports whether there was room.
func (p *Partition) place(e *order.Entry, behind bool) bool {
	t, key := p.ordered, hashOf(e.Record.Key)
	k := t.aside[key]
	if k == nil && !behind && len(p.stuck) > 0 && p.order == plan.ByKey && p.stuck[p.lanes.Lane(key)] && len(t.aside) < maxParkedKeys {
		k = t.putAside(key, e.Position)
	}
	switch {
	case k != nil && !e.Before(&k.from):
		if t.asideBytes > parkedShare*t.Space.Limit {
			return false
		}
		delete(p.inputs[e.Input].listed, e.Own)
		t.addAside(k, t.waiting.Pop())
	case !p.takes(e, behind):
		return false
	default:
		p.start(t.waiting.Pop())
	}
	return true
}

func (t *ordered) putAside(key uint64, from order.Position) *asideKey {
	t.aside[key] = &asideKey{from: from, queue: t.Space.NewQueue()}
	return t.aside[key]
}

func (t *ordered) addAside(k *asideKey, e *order.Entry) {
	t.asideBytes += e.Record.Size()
	k.queue.Push(e)
}

// takes reports whether an entry's lane and the partition have room for it.
func (p *Partition) takes(e *order.Entry, behind bool) bool {
	longest := maxLane
	if p.batch != nil {
		longest = max(longest, p.batch.Records)
	}
	lane := p.lanes.Lane(p.laneOf(e.Record))
	return (behind || lane == nil || lane.Len() < longest) && p.inputs[e.Input].hasRoom(e.Own, e.Record.Size())
}

// catchUpAside gives a parked key that moves again its next records.
func (p *Partition) catchUpAside(key uint64, k *asideKey) {
	t := p.ordered
	// Those that its last owner had in flight come first.
	if first := t.waiting.First(); p.stuck[p.lanes.Lane(key)] || first != nil && first.Before(&k.from) {
		return
	}
	for e := k.queue.First(); e != nil && p.takes(e, false); e = k.queue.First() {
		k.from, t.asideBytes = e.Next(), t.asideBytes-e.Record.Size()
		p.start(k.queue.Pop())
	}
	if k.queue.Len() == 0 {
		delete(t.aside, key)
		k.queue.Close()
		p.noteMove()
		for _, tick := range k.ticks {
			p.addTick(tick)
		}
	}
}

// start puts a record in flight.
func (p *Partition) start(e *order.Entry) {
	in, t := p.inputs[e.Input], spareTasks.Get().(*task)
	if e.Now = p.ordered.cursor.Time; len(in.listed) > 0 {
		e.Late = in.listed[e.Own]
		delete(in.listed, e.Own)
	}
	if e.Time != 0 && e.Late == 0 {
		e.Now, e.Until, t.Watermark = e.Time, e.Time, earlier(e.Time.UTC(), p.now)
	}
	t.Record, t.Since, t.Fetched, t.input = e.Record, p.now, p.sequence, in
	t.Muted = in.emitted != nil && (Finished(in.emitted, e.Record) || p.ordered.Emitted.Finished(e, hashOf(e.Record.Key)))
	p.ordered.track(t, e)
	in.putInFlight(t, nil, e.Record.Size())
	p.parkedTasks++
	p.add(p.laneOf(e.Record), t)
}

func (o *ordered) track(t *task, e *order.Entry) {
	t.Entry, t.index, o.tasks = e, int32(len(o.tasks)), append(o.tasks, t)
}

// untrack follows the end of a task.
func (p *Partition) untrack(t *task) {
	o := p.ordered
	last := o.tasks[len(o.tasks)-1]
	o.tasks[t.index], last.index = last, t.index
	if o.tasks = o.tasks[:len(o.tasks)-1]; t.input != nil {
		t.input.unfinished.remove(t.Entry.Own)
		return
	} else if o.ticking[string(t.Record.Key)] == t {
		delete(o.ticking, string(t.Record.Key))
	}
	p.noteMove()
}

// tickDeadlines gives a tick to each key with a deadline that the cursor has reached, and reports whether there was room.
func (p *Partition) tickDeadlines() bool {
	t := p.ordered
	for t.Deadlines.Len() > 0 {
		key, at := t.Deadlines.First()
		if record.TimeOf(at) > t.cursor.Time {
			break
		} else if !p.hasRoomForATask() {
			t.blockedAt = 1
			return false
		}
		t.Deadlines.Set(key, time.Time{})
		tick := p.newTick([]byte(key), time.Time{})
		tick.Entry.Time, tick.Entry.Until, t.ticking[key] = record.TimeOf(at), t.cursor.Time, tick
		p.addTick(tick)
	}
	return true
}

// setDeadline takes a turn's word of when its key's first is.
func (p *Partition) setDeadline(key []byte, result *process.Result) {
	if result.Deadline == nil || p.ordered == nil {
		return
	} else if tick := p.ordered.ticking[string(key)]; tick == nil {
		p.ordered.Deadlines.Set(string(key), *result.Deadline)
	} else if !result.Deadline.IsZero() {
		tick.Entry.Time = min(tick.Entry.Time, record.TimeOf(*result.Deadline))
	}
}
