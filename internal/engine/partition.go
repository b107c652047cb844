package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/timeline"
	"github.com/headwater/headwater/internal/topology"
)

// maxInFlight is how many unfinished records a partition may have. Each one has
// its own allowance, so a stuck partition takes nothing from the others.
const maxInFlight = 1000

type phase int

const (
	// loading: finding the commit and restoring state.
	loading phase = iota
	// running: records are taken in and started.
	running
	// halted: nothing starts, but running handlers still finish and commit.
	halted
	// dropped: nothing more counts. Kafka alone knows the partition's state.
	dropped
)

// partition is one spell of owning a partition; reloading makes a new one.
// Engine.mu guards every field that changes.
type partition struct {
	id record.TopicPartition
	// ctx is the parent of its handlers' contexts, and of its loading.
	ctx    context.Context
	cancel context.CancelFunc
	phase  phase

	// restored is the share of the changelog that has been read, in thousandths.
	restored atomic.Int64
	// building is set while that goes to an empty volume.
	building atomic.Bool

	// Nil until loaded.
	ledger *ledger.Ledger
	lanes  *scheduler.Partition[*task]
	// state is nil without stores, and alarms without windows or timers.
	state  *topology.State
	alarms *timeline.Alarms
	// checkpoint is that of the state on disk. Once the partition runs, it is the committer's.
	checkpoint shelf.Checkpoint
	// gone is closed when the partition is dropped.
	gone chan struct{}

	// resumed is whether the client was last told to start, not to pause, and
	// fetching whether what it delivers follows on from position.
	resumed, fetching bool
	// unanchored keeps the partition paused until its start is committed, where the
	// next owner would choose a later one.
	unanchored bool
	// stalled keeps the partition paused until its backlog is taken in.
	stalled bool
	// position is the offset after the last one polled.
	position int64
	// rewound, unless NoOffset, is where the log turned out to hold new records.
	rewound int64
	// high is the last known end of the log, for the lag.
	high int64

	// backlog holds polled records for which there is no room in flight yet.
	backlog      []*record.Record
	backlogBytes int

	inFlight, inFlightBytes int
	// ticks counts the tasks without a record.
	ticks int
	// waits has the held lanes that will run again. Of those, gathering is waiting
	// for its batch to fill.
	waits     map[*scheduler.Lane[*task]]*wait
	gathering *scheduler.Lane[*task]

	// outbox holds the effects of finished records, in order, until stored.
	outbox []*record.Out
	// version counts the ledger's changes, of which Kafka has savedVersion.
	version, savedVersion uint64
	savedOffset           int64
}

// task is a record in flight or, with no entry, a tick. Its lane's turn gives the right to change it.
type task struct {
	dispatch.Task
	partition *partition
	entry     *ledger.Entry
	// admitted is set only for a batch handler.
	admitted time.Time
	size     int
	// rung is set for a tick that an alarm started.
	rung bool
	// nextSpare links the finished tasks, for use again.
	nextSpare *task
}

// The methods below need Engine.mu.

func (e *Engine) newPartition(id record.TopicPartition, rewound int64) *partition {
	p := &partition{id: id, rewound: rewound, high: -1, gone: make(chan struct{}), waits: map[*scheduler.Lane[*task]]*wait{}}
	p.ctx, p.cancel = context.WithCancel(e.background)
	e.partitions[id] = p
	return p
}

// allowance is one partition's share of the bytes in flight.
func (e *Engine) allowance() int { return e.settings.MaxInFlightBytes / max(1, len(e.partitions)) }

// admit moves records from the backlog into flight while there is room.
func (e *Engine) admit(p *partition) {
	if p.phase != running {
		return
	}
	for len(p.backlog) > 0 && e.enter(p, p.backlog[0]) {
		p.backlogBytes -= p.backlog[0].Size()
		p.backlog[0] = nil
		p.backlog = p.backlog[1:]
	}
	if len(p.backlog) > 0 {
		return
	}
	// Without this an idle group would stay one marker short of the end.
	if p.ledger.Advance(p.position) {
		p.version++
	}
	if p.stalled {
		p.stalled = false
		e.attention.Store(true)
	}
}

// enter puts a record in flight, unless it is finished already, and reports whether
// there was room.
func (e *Engine) enter(p *partition, r *record.Record) bool {
	size := r.Size()
	if p.inFlight+p.ticks >= maxInFlight || p.inFlight > 0 && (p.inFlightBytes+size)*len(e.partitions) > e.settings.MaxInFlightBytes || !p.ledger.Fits(r.Offset) {
		e.endGathering(p, true)
		return false
	}
	entry := p.ledger.Deliver(r.Offset)
	if entry == nil {
		// The commit may move all the same: its unfinished record may be gone.
		p.version++
		return true
	}
	t := e.spare
	if t == nil {
		t = new(task)
	}
	e.spare = t.nextSpare
	t.Record, t.partition, t.entry, t.size, t.nextSpare = r, p, entry, size, nil
	e.inFlight++
	p.inFlight++
	p.inFlightBytes += size
	if e.listener.Router.Batch() != nil {
		t.admitted = e.settings.Clock.Now()
		e.endGathering(p, false)
	}
	p.lanes.Add(r.Key, t)
	return true
}

// finish enters a record, and frees its task.
func (e *Engine) finish(t *task) {
	e.enterFinished(t)
	*t, e.spare = task{nextSpare: e.spare}, t
}

// enterFinished enters a record. A call of keep must follow under the same lock, so that
// every commit is a consistent cut.
func (e *Engine) enterFinished(t *task) {
	p := t.partition
	p.ledger.Finish(t.entry)
	p.version++
	p.inFlight--
	e.inFlight--
	p.inFlightBytes -= t.size
	if e.listener.Hooks.Idle != nil {
		e.lastActive = e.settings.Clock.Now()
	}
}

// keep enters the effects of the records just finished, and fills their places.
func (e *Engine) keep(p *partition, effects []*record.Out) {
	p.outbox = append(p.outbox, effects...)
	e.countEffects(effects, +1)
	// Without a transaction to wait for, emits leave at once.
	if len(effects) > 0 && (!e.listener.ExactlyOnce || e.effectsReach(0.25)) {
		e.commitNow.send()
	}
	e.admit(p)
}

func (e *Engine) haltPartition(p *partition) {
	switch p.phase {
	case loading:
		p.cancel()
	case running:
		p.lanes.Halt()
		if p.alarms != nil {
			p.alarms.Stop()
		}
		for _, w := range p.waits {
			w.stop()
		}
		clear(p.waits)
		p.gathering = nil
		p.backlog, p.backlogBytes = nil, 0
	default:
		return
	}
	p.phase = halted
	e.attention.Store(true)
}

// drop gives up what is not committed. While the partition is still assigned,
// the poller then loads it afresh.
func (e *Engine) drop(p *partition) {
	e.haltPartition(p)
	p.cancel()
	if p.phase != dropped {
		close(p.gone)
	}
	p.phase = dropped
	e.dispatcher.ForgetPlaces()
	e.inFlight -= p.inFlight
	p.inFlight = 0
	e.countEffects(p.outbox, -1)
	p.outbox = nil
	e.attention.Store(true)
	e.wakeWorker()
	e.notifyPoller()
}

// unsaved reports whether the partition has something to commit.
func (p *partition) unsaved() bool { return p.phase != dropped && p.version != p.savedVersion }

// busy reports whether a handler is running whose result would still count.
func (p *partition) busy() bool { return p.phase != dropped && p.lanes != nil && p.lanes.Running() > 0 }
