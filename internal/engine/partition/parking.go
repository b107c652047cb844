package partition

import (
	"cmp"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// parking keeps a stuck key from filling its partition. A parked key's records are passed over
// as they are fetched, and the ledger notes only from where on they are unfinished. Once the key
// moves again they are read a second time, until it has caught up.
type parking struct {
	// stuck has the lanes whose last turn failed, or whose turn takes long.
	stuck map[*lane]bool
	// parked is by the key's hash, which is also its lane's id.
	parked map[uint64]*parkedKey
	// parkedTasks counts the records in flight that have no entry.
	parkedTasks int
}

type parkedKey struct {
	// next is where to read the key's records again from. Those before it are finished or in its lane.
	next int64
	// caughtUp is set once it takes its records as they are fetched again.
	caughtUp bool
}

func newParking(book *ledger.Ledger) parking {
	p := parking{stuck: map[*lane]bool{}, parked: map[uint64]*parkedKey{}}
	for key, from := range book.Parked() {
		p.parked[key] = &parkedKey{next: from}
	}
	return p
}

// Parked counts the parked keys. Blocked is set if the partition waits because no more can be.
func (p *Partition) Parked() (keys int, blocked bool) {
	return len(p.parked), p.phase == Running && len(p.stuck) > 0 && p.Full() && !p.lanes.Ready() && !p.ledger.CanPark()
}

// IsParked reports whether the key is.
func (p *Partition) IsParked(key []byte) bool { return p.parked[hashOf(key)] != nil }

// leaveLedger makes a task count as unfinished only through its parked key.
func (p *Partition) leaveLedger(t *task) {
	if t.entry != nil {
		p.ledger.Finish(t.entry)
		t.entry = nil
		p.parkedTasks++
	}
}

// parkStuck reports whether it has made room. It does nothing unless stuck keys take half of that.
// The records of a batch can finish out of order, so a listener with batches parks none.
func (p *Partition) parkStuck() (freed bool) {
	if len(p.stuck) == 0 || p.order != plan.ByKey || p.batch != nil {
		return false
	}
	var long []*lane
	queued := 0
	for lane := range p.stuck {
		if queued += lane.Len(); lane.Len() > 1 && (p.parked[lane.ID] != nil || p.ledger.CanPark()) {
			long = append(long, lane)
		}
	}
	if 2*queued < p.totals.InFlight {
		return false
	}
	slices.SortFunc(long, func(a, b *lane) int { return cmp.Or(b.Len()-a.Len(), cmp.Compare(a.ID, b.ID)) })
	for _, lane := range long {
		if p.parked[lane.ID] != nil || p.ledger.CanPark() {
			freed = p.park(lane) || freed
		}
	}
	return freed
}

// park keeps of a lane only its first task and its ticks, and reports whether it had more.
func (p *Partition) park(lane *lane) (freed bool) {
	var kept []*task
	for first := true; lane.Len() > 0; first = false {
		t := lane.Pop()
		if p.leaveLedger(t); first || t.size == 0 {
			kept = append(kept, t)
			continue
		}
		if !freed {
			p.parked[lane.ID], freed = &parkedKey{next: t.Record.Offset}, true
		}
		p.finish(t)
	}
	for _, t := range slices.Backward(kept) {
		lane.PushFront(t)
	}
	if p.parked[lane.ID] == nil {
		p.parked[lane.ID] = &parkedKey{caughtUp: true}
	}
	p.noteParked(lane.ID)
	return freed
}

// noteParked brings the ledger up to date with a key, which is unparked once all that it has left
// have entries.
func (p *Partition) noteParked(key uint64) {
	k := p.parked[key]
	if k == nil {
		return
	}
	p.version++
	if lane := p.lanes.Lane(key); lane != nil {
		for t := range lane.Items() {
			if t.entry != nil {
				break
			} else if t.size > 0 {
				p.ledger.Park(key, t.Record.Offset)
				return
			}
		}
	}
	if !k.caughtUp {
		p.ledger.Park(key, k.next)
		return
	}
	delete(p.parked, key)
	p.ledger.Unpark(key)
}

// passOver reports whether a record is left for its parked key to read again.
func (p *Partition) passOver(r *record.Record) bool {
	if k := p.parked[hashOf(r.Key)]; k == nil || k.caughtUp {
		return false
	}
	p.ledger.Advance(r.Offset + 1)
	p.version++
	return true
}

// admitted is the offset below which every record has been put in flight or passed over.
func (p *Partition) admitted() int64 {
	if len(p.backlog) > 0 {
		return p.backlog[0].Offset
	}
	return p.position
}

// moving reports whether a parked key could take more records.
func (p *Partition) moving(key uint64, k *parkedKey) bool {
	return !k.caughtUp && !p.stuck[p.lanes.Lane(key)]
}

// Behind returns where to read the partition a second time from, if a parked key is moving again.
// Without room, that has to wait.
func (p *Partition) Behind() (from int64, behind, room bool) {
	from, waiting := p.admitted(), 0
	for key, k := range p.parked {
		if lane := p.lanes.Lane(key); p.phase == Running && p.moving(key, k) {
			if from, behind = min(from, k.next), behind || k.next < p.admitted(); lane != nil {
				waiting += lane.Len()
			}
		}
	}
	return from, behind, waiting == 0 || waiting < MaxInFlight/2 && p.totals.InFlightBytes < p.allowance
}

// Reread adds what a second reading has found between two offsets.
func (p *Partition) Reread(records []*record.Record, from, to int64) {
	to = min(to, p.admitted())
	follows := func(key uint64) bool {
		k := p.parked[key]
		return k != nil && p.moving(key, k) && from <= k.next
	}
	for _, r := range records {
		if key := hashOf(r.Key); r.Offset < to && follows(key) && r.Offset >= p.parked[key].next {
			t := p.newTask(r, nil, r.Size())
			t.Since = time.Time{}
			p.parkedTasks++
			p.add(key, t)
		}
	}
	for key, k := range p.parked {
		if follows(key) && k.next < to {
			k.next = to
			p.noteParked(key)
		}
	}
	p.catchUp()
}

// catchUp lets the keys that have all their records so far take new ones as they are fetched. That
// waits until fetching has passed what the last owner knew of, which may list them too.
func (p *Partition) catchUp() {
	for key, k := range p.parked {
		if !k.caughtUp && k.next >= p.admitted() && p.admitted() >= p.ledger.End() {
			k.caughtUp = true
			p.noteParked(key)
		}
	}
}
