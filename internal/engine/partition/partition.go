// Package partition is the life of one partition on one replica, as a state machine. Events go
// in: a batch was fetched, a turn is done, time has passed, a commit is stored, the partition
// is revoked. What to do comes out: the next turn, the next wake-up, the next commit.
//
// It has no Kafka client, clock, lock or goroutine.
package partition

import (
	"hash/maphash"
	"sync"
	"time"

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
	// allowance is the room in bytes.
	allowance int
	totals    Totals
	// ticks counts the tasks without a record.
	ticks int
	waits
	outbox
}

// Totals count what a partition holds.
type Totals struct {
	InFlight, InFlightBytes int
	Backlog, BacklogBytes   int
	Effects, EffectBytes    int
}

// task is a record in flight or, with no entry, a tick.
type task struct {
	handle.Task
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
	p.open = open{ledger: s.Ledger, position: s.Ledger.Offset(), waits: newWaits(s.Alarms)}
	if p.savedOffset = p.position; s.Unsaved {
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
	if p.phase == Running && len(p.backlog) > 0 {
		p.position = p.backlog[0].Offset
		p.backlog, p.totals.Backlog, p.totals.BacklogBytes = nil, 0, 0
	}
	if p.phase != Dropped {
		p.phase = Halted
	}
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
	p.position, p.allowance, p.now = next, allowance, now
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
	for len(p.backlog) > 0 && p.enter(p.backlog[0]) {
		p.totals.Backlog--
		p.totals.BacklogBytes -= p.backlog[0].Size()
		p.backlog[0], p.backlog = nil, p.backlog[1:]
	}
	if len(p.backlog) > 0 {
		p.endGathering()
	} else if p.ledger.Advance(p.position) {
		// Without this an idle group would stay one marker short of the end.
		p.version++
	}
}

// enter puts a record in flight, unless it is finished already, and reports whether there was room.
func (p *Partition) enter(r *record.Record) bool {
	size, held := r.Size(), &p.totals
	if held.InFlight+p.ticks >= MaxInFlight || held.InFlight > 0 && held.InFlightBytes+size > p.allowance || !p.ledger.Fits(r.Offset) {
		return false
	}
	entry := p.ledger.Deliver(r.Offset)
	if entry == nil {
		// The commit may move all the same: its unfinished record may be gone.
		p.version++
		return true
	}
	t := spareTasks.Get().(*task)
	t.Record, t.Since, t.entry, t.size = r, p.now, entry, size
	held.InFlight++
	held.InFlightBytes += size
	p.add(t)
	return true
}

var seed = maphash.MakeSeed()

// add queues a task. Keys that share a hash only wait for each other.
func (p *Partition) add(t *task) {
	var id uint64
	if p.order == plan.Unordered {
		id = uint64(t.Record.Offset)
	} else if p.order == plan.ByKey && t.Record.Key != nil {
		id = maphash.Bytes(seed, t.Record.Key)
	}
	if lane := p.lanes.Add(id, t); len(p.gathering) > 0 && p.gathering[lane] > 0 {
		p.release(lane)
	}
}
