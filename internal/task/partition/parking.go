package partition

import (
	"cmp"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// parking keeps a stuck key from filling its partition. A parked key's records are passed over
// as they are fetched, and the ledger notes only from where on they are unfinished. Once the key
// moves again they are read a second time, until it has caught up.
type parking struct {
	// parkedTasks counts the records in flight that have no entry.
	parkedTasks int
	// overdue has, by the key's hash, the ticks that wait until it has caught up.
	overdue map[uint64][]*task
}

type parkedKey struct {
	// next is where to read the key's records again from. Those before it are finished, in its lane, or in read.
	next int64
	// read has those that wait for earlier ones of the other inputs, and passed is the last timestamp before next.
	read   []*record.Record
	passed time.Time
	// current is set while the input adds to read as it is fetched.
	current bool
	// caughtUp is set once it takes its records as they are fetched again, which it does for all inputs at once.
	caughtUp bool
}

// Parked counts the parked keys.
func (in *Input) Parked() int {
	if t := in.of.ordered; t != nil && in == in.of.inputs[0] {
		return len(t.aside)
	}
	return len(in.parked)
}

// IsParked reports whether the key is.
func (p *Partition) IsParked(key []byte) bool {
	return p.isParked(hashOf(key)) || p.ordered != nil && p.ordered.aside[hashOf(key)] != nil
}

func (p *Partition) isParked(key uint64) bool {
	return slices.ContainsFunc(p.inputs, func(in *Input) bool { return in.parked[key] != nil })
}

func (p *Partition) hasParked() bool {
	return len(p.inputs[0].parked) > 0 || len(p.inputs) > 1 && slices.ContainsFunc(p.inputs, func(in *Input) bool { return len(in.parked) > 0 })
}

func (p *Partition) canPark(key uint64) bool {
	return !slices.ContainsFunc(p.inputs, func(in *Input) bool { return in.parked[key] == nil && !in.ledger.CanPark() })
}

// leftBehind reports whether some of a key's records are in Kafka only.
func (p *Partition) leftBehind(key uint64) bool {
	return slices.ContainsFunc(p.inputs, func(in *Input) bool { return in.parked[key] != nil && !in.parked[key].caughtUp })
}

// leaveLedger makes a task count as unfinished only through its parked key.
func (p *Partition) leaveLedger(t *task) {
	if t.entry != nil {
		t.input.ledger.Finish(t.entry)
		t.entry = nil
		p.parkedTasks++
	}
}

// parkStuck reports whether it has made room. It does nothing unless stuck keys take half of that.
func (p *Partition) parkStuck() (freed bool) {
	if len(p.stuck) == 0 || p.order != plan.ByKey {
		return false
	}
	p.splitStuck()
	var long []*lane
	queued := 0
	for lane := range p.stuck {
		if queued += lane.Len(); lane.Len() > 1 && p.canPark(lane.ID) && p.mayPark(lane) {
			long = append(long, lane)
		}
	}
	if 2*queued < p.totals.InFlight {
		return false
	}
	slices.SortFunc(long, func(a, b *lane) int { return cmp.Or(b.Len()-a.Len(), cmp.Compare(a.ID, b.ID)) })
	for _, lane := range long {
		if p.canPark(lane.ID) {
			freed = p.park(lane) || freed
		}
	}
	return freed
}

// park keeps of a lane's records only the first task, and reports whether it had more.
func (p *Partition) park(lane *lane) (freed bool) {
	var kept []*task
	var left []*Input
	p.forgetRead(lane.ID)
	for first := true; lane.Len() > 0; first = false {
		t := lane.Pop()
		switch p.leaveLedger(t); {
		case first || t.size == 0 && len(left) == 0:
			kept = append(kept, t)
		case t.size == 0:
			p.overdue[lane.ID] = append(p.overdue[lane.ID], t)
		default:
			if !slices.Contains(left, t.input) {
				t.input.parked[lane.ID], left = &parkedKey{next: t.Record.Offset}, append(left, t.input)
			}
			p.finish(t)
		}
	}
	for _, t := range slices.Backward(kept) {
		lane.PushFront(t)
	}
	for _, in := range p.inputs {
		if in.parked[lane.ID] == nil {
			in.parked[lane.ID] = &parkedKey{caughtUp: true}
		}
		in.noteParked(lane.ID)
	}
	return len(left) > 0
}

// noteParked brings the ledger up to date with a key, which is unparked once all that it has left
// have entries.
func (in *Input) noteParked(key uint64) {
	k := in.parked[key]
	if k == nil {
		return
	}
	in.of.version++
	if lane := in.of.lanes.Lane(key); lane != nil {
		for t := range lane.Items() {
			if t.input == in && t.entry == nil {
				in.ledger.Park(key, t.Record.Offset)
				return
			}
		}
	}
	if len(k.read) > 0 {
		in.ledger.Park(key, k.read[0].Offset)
		return
	} else if !k.caughtUp {
		in.ledger.Park(key, k.next)
		return
	}
	delete(in.parked, key)
	in.ledger.Unpark(key)
}

// passOver reports whether a record is left for its parked key to read again.
func (in *Input) passOver(r *record.Record) bool {
	key := hashOf(r.Key)
	k := in.parked[key]
	if k == nil || k.caughtUp {
		// It must not overtake those that another input has left behind.
		if !in.of.leftBehind(key) || in.ledger.Finished(r.Offset, key) || k == nil && !in.ledger.CanPark() {
			return false
		}
		k = &parkedKey{next: r.Offset, current: r.Offset >= in.ledger.End()}
		in.parked[key] = k
		in.noteParked(key)
	}
	if k.current = k.current && in.mayRead(k); k.current {
		in.addRead(k, r)
	}
	in.ledger.Advance(r.Offset + 1)
	in.of.version++
	return true
}

// moving reports whether a parked key could take more records from a second reading.
func (in *Input) moving(key uint64, k *parkedKey) bool {
	return !k.caughtUp && !k.current && !in.of.stuck[in.of.lanes.Lane(key)] && in.mayRead(k)
}

// Behind returns where to read the input a second time from, if a parked key is moving again.
// Without room, that has to wait.
func (in *Input) Behind() (from int64, behind, room bool) {
	p, from, waiting := in.of, in.admitted(), 0
	for key, k := range in.parked {
		if lane := p.lanes.Lane(key); p.phase == Running && in.moving(key, k) {
			if from, behind = min(from, k.next), behind || k.next < in.admitted(); lane != nil {
				waiting += lane.Len()
			}
		}
	}
	return from, behind, waiting == 0 || waiting < MaxInFlight/2 && p.totals.InFlightBytes < p.allowance
}

// Reread adds what a second reading has found between two offsets.
func (in *Input) Reread(records []*record.Record, from, to int64) {
	to = min(to, in.admitted())
	follows := map[uint64]*parkedKey{}
	for key, k := range in.parked {
		if in.moving(key, k) && from <= k.next && k.next < to {
			follows[key] = k
		}
	}
	var passed time.Time
	for _, r := range records {
		if r.Offset >= to {
			break
		} else if passed = r.Timestamp; follows[hashOf(r.Key)] != nil && r.Offset >= follows[hashOf(r.Key)].next {
			in.addRead(follows[hashOf(r.Key)], r)
		}
	}
	for key, k := range follows {
		k.next, k.passed = to, later(k.passed, passed)
		in.noteParked(key)
	}
	in.of.catchUp()
}

// addTick queues an alarm's tick, behind all of its key's records so far.
func (p *Partition) addTick(tick *task) {
	if key := hashOf(tick.Record.Key); p.ordered != nil && p.ordered.aside[key] != nil {
		p.ordered.aside[key].ticks = append(p.ordered.aside[key].ticks, tick)
	} else if p.leftBehind(key) {
		p.overdue[key] = append(p.overdue[key], tick)
	} else {
		p.add(p.laneOf(tick.Record), tick)
	}
}
