// Package partition is the life of one partition on one replica, as a state machine. Events go
// in: a batch was fetched, a turn is done, time has passed, a commit is stored, the partition
// is revoked. What to do comes out: the next turn, the next wake-up, the next commit.
//
// It has no Kafka client, clock, lock or goroutine.
package partition

import (
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/handle"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// MaxInFlight is how many unfinished tasks a partition may have. Each has its own allowance,
// so a stuck partition takes nothing from the others.
const MaxInFlight = 1000

// Phase is where a partition is in its life, which goes round in this order.
type Phase int

const (
	// Dropped holds nothing. Kafka alone knows the partition's state.
	Dropped Phase = iota
	// Loading finds the commit and restores the state.
	Loading
	// Running takes records in and starts them.
	Running
	// Halted starts nothing, but running handlers still finish and commit.
	Halted
)

// Partition starts out dropped.
type Partition struct {
	id    record.TopicPartition
	order plan.Order
	// batch is nil without a batch handler.
	batch *plan.Batch

	phase Phase
	// epoch counts the drops. What belongs to an earlier one no longer counts.
	epoch uint64
	// running has the turns of all epochs that are not done.
	running []*Turn
	open
}

// open is what a partition holds from Open until Drop.
type open struct {
	ledger *ledger.Ledger
	lanes  scheduler.Scheduler[*task]
	// position is the offset after the last one fetched, at the time now.
	position int64
	now      time.Time
	// backlog holds the fetched records for which there is no room in flight yet.
	backlog []*record.Record
	// shed, unless 0, is the size of the record at the position, for which there was no room.
	shed int
	// allowance is the room in bytes.
	allowance int
	totals    Totals
	// ticks counts the tasks without a record.
	ticks int
	waits
	parking
	outbox
}

// Totals count what a partition holds.
type Totals struct {
	InFlight, InFlightBytes int
	Backlog, BacklogBytes   int
	Effects, EffectBytes    int
}

// task is a record in flight or, with no size, a tick.
type task struct {
	handle.Task
	// entry is nil for a tick, and for a record that counts as unfinished because its key is parked.
	entry *ledger.Entry
	size  int
	// alarm is set for a tick that its key's wake time has started.
	alarm bool
}

type lane = scheduler.Lane[*task]

var spareTasks = sync.Pool{New: func() any { return new(task) }}

// New returns a partition of the listener.
func New(id record.TopicPartition, l *plan.Listener) *Partition {
	return &Partition{id: id, order: l.Order, batch: l.Router.Batch()}
}

// Phase says where the partition is in its life.
func (p *Partition) Phase() Phase { return p.phase }

// Epoch changes with each Drop.
func (p *Partition) Epoch() uint64 { return p.epoch }

// Position is the offset to fetch from.
func (p *Partition) Position() int64 { return p.position }

// Totals count what the partition holds.
func (p *Partition) Totals() Totals { return p.totals }

// Load follows Drop.
func (p *Partition) Load() { p.phase = Loading }

// Start is where a partition goes on from.
type Start struct {
	Ledger *ledger.Ledger
	// Unsaved is set if the group's commit differs from the ledger.
	Unsaved bool
	// Alarms is nil without windows or timers.
	Alarms *Alarms
	Now    time.Time
}

// Open ends the loading.
func (p *Partition) Open(s Start) {
	p.phase = Running
	p.open = open{ledger: s.Ledger, position: s.Ledger.Start(), waits: newWaits(s.Alarms), parking: newParking(s.Ledger)}
	if p.savedOffset = s.Ledger.Offset(); s.Unsaved {
		p.version++
	}
	for _, t := range p.running {
		// A handler that ignores its context still keeps its key from running twice at once.
		if p.order != plan.Unordered {
			t.lane = p.lanes.Hold(t.laneID)
		}
	}
	// Before any record: the last owner may have left windows to close.
	p.Tick(s.Now)
}

// Halt starts nothing more, and forgets the records that are not in flight.
func (p *Partition) Halt() {
	if p.Shed(); p.phase != Dropped {
		p.phase = Halted
	}
}

// Shed forgets the backlog, which is to be fetched again once the partition is no longer full.
func (p *Partition) Shed() {
	if len(p.backlog) > 0 {
		p.position, p.shed = p.backlog[0].Offset, p.backlog[0].Size()
		p.backlog, p.totals.Backlog, p.totals.BacklogBytes = nil, 0, 0
	}
}

// Full reports whether a record is waiting for room.
func (p *Partition) Full() bool {
	return len(p.backlog) > 0 || p.shed > 0 && !p.hasRoom(p.position, p.shed)
}

func (p *Partition) hasRoom(offset int64, size int) bool {
	held := &p.totals
	return held.InFlight-p.parkedTasks+p.ticks < MaxInFlight && (held.InFlight == 0 || held.InFlightBytes+size <= p.allowance) && p.ledger.Fits(offset)
}

// Drop gives up what is not committed.
func (p *Partition) Drop() {
	p.phase, p.open = Dropped, open{}
	p.epoch++
	for _, t := range p.running {
		t.lane = nil
	}
}

// Fetched adds the records from the position up to next. The partition must be running, and may
// have allowance bytes in flight from now on.
func (p *Partition) Fetched(records []*record.Record, next int64, allowance int, now time.Time) {
	p.position, p.allowance, p.now, p.shed = next, allowance, now, 0
	for _, r := range records {
		if len(p.backlog) > 0 || !p.enter(r) {
			p.backlog = append(p.backlog, r)
			p.totals.Backlog++
			p.totals.BacklogBytes += r.Size()
		}
	}
	p.admit()
}

// admit moves records from the backlog into flight while there is room.
func (p *Partition) admit() {
	for {
		for len(p.backlog) > 0 && p.enter(p.backlog[0]) {
			p.totals.Backlog--
			p.totals.BacklogBytes -= p.backlog[0].Size()
			p.backlog[0], p.backlog = nil, p.backlog[1:]
		}
		if !p.Full() || !p.parkStuck() {
			break
		}
	}
	if p.Full() {
		p.endGathering()
	}
	// Without this an idle group would stay one marker short of the end.
	if len(p.backlog) == 0 && p.ledger.Advance(p.position) {
		p.version++
	}
	if len(p.parked) > 0 {
		p.catchUp()
	}
}

// enter puts a record in flight, unless it is finished already or its key is parked, and reports
// whether there was room.
func (p *Partition) enter(r *record.Record) bool {
	if len(p.parked) > 0 && p.passOver(r) {
		return true
	}
	size := r.Size()
	if !p.hasRoom(r.Offset, size) {
		return false
	}
	if entry := p.ledger.Deliver(r.Offset); entry != nil {
		p.add(p.laneOf(r), p.newTask(r, entry, size))
	} else {
		// The commit may move all the same: its unfinished record may be gone.
		p.version++
	}
	return true
}

func (p *Partition) newTask(r *record.Record, entry *ledger.Entry, size int) *task {
	t := spareTasks.Get().(*task)
	t.Record, t.Since, t.entry, t.size = r, p.now, entry, size
	p.totals.InFlight++
	p.totals.InFlightBytes += size
	return t
}

// hashOf is stored in commits. Keys that share one only wait for each other.
func hashOf(key []byte) uint64 {
	if key == nil {
		return 0
	}
	return xxhash.Sum64(key)
}

func (p *Partition) laneOf(r *record.Record) uint64 {
	switch {
	// A key can be parked under any order, by an earlier release of the service.
	case p.order == plan.ByKey || len(p.parked) > 0 && p.parked[hashOf(r.Key)] != nil:
		return hashOf(r.Key)
	case p.order == plan.Unordered:
		return uint64(r.Offset)
	}
	return 0
}

func (p *Partition) add(id uint64, t *task) {
	if lane := p.lanes.Add(id, t); len(p.gathering) > 0 && p.gathering[lane] > 0 {
		p.release(lane)
	}
}
