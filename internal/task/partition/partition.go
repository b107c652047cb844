// Package partition is the life of one partition on one replica, as a state machine. Events go
// in: a batch was fetched, a turn is done, time has passed, a commit is stored, the partition
// is revoked. What to do comes out: the next turn, the next wake-up, the next commit.
//
// It has no Kafka client, clock, lock or goroutine.
package partition

import (
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/scheduler"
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
	listener *plan.Listener
	inputs   []*Input
	order    plan.Order
	// batch is nil without a batch handler.
	batch *plan.Batch
	// merges is set if a batch has records of many keys, each in its order.
	merges, exactlyOnce bool
	// feeds is set if a step waits for its marks.
	feeds bool
	// mindsTime is set for a join whose keys have stream times, which a record that overtakes another would move too soon.
	mindsTime bool

	phase Phase
	// LoadErr, unless nil, is why the last attempt at loading has failed.
	LoadErr error
	// epoch counts the drops. What belongs to an earlier one no longer counts.
	epoch uint64
	// running has the turns of all epochs that are not done.
	running []*Turn
	open
}

// open is what a partition holds from Open until Drop.
type open struct {
	lanes scheduler.Scheduler[*task]
	// now is the time of the last fetch, and sequence its place among the process's events.
	now      time.Time
	sequence uint64
	// allowance is the room in bytes.
	allowance int
	totals    Totals
	// ticks counts the tasks without a record.
	ticks int
	// ordered is nil unless the listener hands over by time.
	ordered *ordered
	runs
	waits
	stalls
	parking
	batches
	effects
}

// Totals count what a partition holds.
type Totals struct {
	InFlight, InFlightBytes int
	Backlog, BacklogBytes   int
	Effects, EffectBytes    int
}

// task is a record in flight or, with no size, a tick.
type task struct {
	process.Task
	// input is nil for a tick.
	input *Input
	// entry is nil for a tick, and for a record that counts as unfinished because its key is parked.
	entry *ledger.Entry
	size  int
	// alarm is set for a tick that its key's wake time has started.
	alarm bool
	// overtaken is set once a later record of its key has finished.
	overtaken bool
	// index is the task's among those of a partition in time order.
	index int32
}

type lane = scheduler.Lane[*task]

var spareTasks = sync.Pool{New: func() any { return new(task) }}

// New returns a partition of the listener. The group shares out the first input's topic.
func New(l *plan.Listener, inputs ...record.TopicPartition) *Partition {
	p := &Partition{listener: l, feeds: len(l.Feeds) > 0, order: l.Order, batch: l.Router.Batch(), exactlyOnce: l.ExactlyOnce}
	p.merges = p.batch != nil && l.Order == plan.ByKey && len(l.Stores) == 0
	p.mindsTime = len(inputs) > 1 && l.Time == nil && slices.ContainsFunc(l.Stores, (*plan.Store).HasStreamTime)
	for _, id := range inputs {
		p.inputs = append(p.inputs, &Input{ID: id, of: p})
	}
	return p
}

// Inputs are in the order that New got, for good.
func (p *Partition) Inputs() []*Input { return p.inputs }

// Phase says where the partition is in its life.
func (p *Partition) Phase() Phase { return p.phase }

// Epoch changes with each Drop.
func (p *Partition) Epoch() uint64 { return p.epoch }

// Totals count what the partition holds.
func (p *Partition) Totals() Totals { return p.totals }

// Load follows Drop.
func (p *Partition) Load() { p.phase, p.LoadErr = Loading, nil }

// Start is where a partition goes on from.
type Start struct {
	Inputs []InputStart
	// Unsaved is set if the group's commits differ from the ledgers.
	Unsaved bool
	// Alarms is nil without windows or timers.
	Alarms *Alarms
	// Ordered is nil unless the listener hands over by time.
	Ordered *Ordered
	Now     time.Time
}

// InputStart is where an input goes on from.
type InputStart struct {
	Ledger *ledger.Ledger
	// Emitted, unless nil, has as finished the records whose emits Kafka has from an earlier reading.
	Emitted *ledger.Ledger
	// End is that of the log.
	End int64
	// Replaced, unless nil, is the offset from which the log has other records than were read before.
	Replaced *int64
}

// Open ends the loading.
func (p *Partition) Open(s Start) {
	p.phase = Running
	p.open = open{runs: runs{pace: slowPace}, waits: waits{alarms: s.Alarms}, batches: newBatches(), stalls: newStalls(), parking: parking{overdue: map[uint64][]*task{}}}
	for i, in := range p.inputs {
		book := s.Inputs[i].Ledger
		in.reading = reading{
			ledger: book, emitted: s.Inputs[i].Emitted, position: book.Start(), saved: book.Offset(), end: s.Inputs[i].End,
			parked: map[uint64]*parkedKey{}, progress: progress{reached: timeline.AtOnce},
		}
		for key, from := range book.Parked() {
			in.parked[key] = &parkedKey{next: from}
		}
	}
	if s.Ordered != nil {
		p.openInOrder(s)
	}
	if s.Unsaved {
		p.version++
	}
	for _, t := range p.running {
		// A handler that ignores its context still keeps its key from running twice at once.
		if t.merged {
			t.lane = p.newMerged()
			for _, running := range t.Tasks {
				p.noteMember(running.Record.Key, t.lane)
			}
		} else if p.order != plan.Unordered {
			t.lane = p.lanes.Hold(t.laneID)
		}
	}
	// Before any record: the last owner may have left windows to close.
	p.Tick(s.Now)
}

// Halt starts nothing more, and forgets the records that are not in flight.
func (p *Partition) Halt() {
	for _, in := range p.inputs {
		in.Shed()
	}
	if p.phase != Dropped {
		p.phase = Halted
	}
}

// Drop gives up what is not committed.
func (p *Partition) Drop() {
	if p.endRun(); p.ordered != nil {
		p.ordered.Space.Close()
	}
	p.phase, p.open = Dropped, open{}
	p.epoch++
	for _, in := range p.inputs {
		in.reading = reading{}
	}
	for _, t := range p.running {
		t.lane = nil
	}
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
	case p.order == plan.ByKey || p.hasParked() && p.IsParked(r.Key):
		return hashOf(r.Key)
	case p.order == plan.Unordered:
		return uint64(r.Offset)
	}
	return 0
}

func (p *Partition) add(id uint64, t *task) {
	if p.run != nil && p.laneOf(p.run.First) == id {
		p.endRun()
	}
	if lane := p.lanes.Add(id, t); len(p.gathering) > 0 && p.gathering[lane] > 0 {
		p.release(lane)
	}
}
