package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/partition"
)

// assignedPartition is a partition with what its state machine leaves out: a lock, a clock and contexts.
type assignedPartition struct {
	// id is that of the first input, which the group has assigned.
	id       record.TopicPartition
	inputs   []*input
	set      *partitions
	assigned atomic.Bool
	// rebuilding is set from damage to the state on disk until that is restored.
	rebuilding atomic.Bool

	// mu guards the rest. A change ends with publish, or is made through update.
	mu sync.Mutex
	*partition.Partition
	// own is nil while the partition is dropped.
	own *ownership

	// queued is set while the partition waits for a worker.
	queued bool
	// startUnsaved keeps it paused until its start is committed, where the next owner would
	// choose a later one.
	startUnsaved bool
	// leaving is set from a revoke or shutdown until the next assignment. gaveUp is set if finished
	// records have been dropped meanwhile.
	leaving, gaveUp bool
	// blocked is set once it has been logged that stuck records hold up the rest.
	blocked bool
	// queries wait for their key's turn to end.
	queries  map[*localQuery]bool
	keyForms source.KeyForms

	// stopTimer, unless nil, stops the timer that is set for wakeAt.
	stopTimer func() bool
	wakeAt    time.Time
	published partition.Totals
	// watch spreads the partition over the workers, while watching is set.
	watch    *time.Timer
	watching bool
}

// input is one of an assigned partition's, and is guarded by its lock.
type input struct {
	*partition.Input
	of *assignedPartition
	// index is that of its topic among the partition's, and so of its fetcher.
	index int
	// stalled keeps it paused until it is no longer full. wanted is what its fetcher was last told.
	stalled, wanted bool
	// behind is set while a parked key is waiting for the rereader.
	behind bool
	// rewound, unless NoOffset, is where the log turned out to hold new records.
	rewound int64
	history source.History
	// low and high are the last known ends of the log.
	low, high int64
}

func newAssignedPartition(set *partitions, ids []record.TopicPartition) *assignedPartition {
	o := &assignedPartition{id: ids[0], set: set, Partition: partition.New(set.listener, ids...), leaving: true, queries: map[*localQuery]bool{}}
	for i, in := range o.Inputs() {
		o.inputs = append(o.inputs, &input{Input: in, of: o, index: i})
	}
	return o
}

func (o *assignedPartition) inputIDs() (ids []record.TopicPartition) {
	for _, in := range o.inputs {
		ids = append(ids, in.ID)
	}
	return ids
}

// ownership lasts from a partition's loading until it is dropped.
type ownership struct {
	// held ends with it. working is the parent of its loading and its handlers' contexts, and
	// can end earlier.
	held, working        context.Context
	release, stopWorking context.CancelFunc
	// store is nil without state, and until the partition is opened.
	store *store.Cells
	// inbox is nil without a database, and until the partition is opened.
	inbox *inboxRows
	// noteAhead is set while the changelog says that the state is further than the ledgers are.
	noteAhead bool
	// uncommitted is set if the group has no commit for the partition.
	uncommitted atomic.Bool
	// restored is the share of the changelog that has been read, in thousandths.
	restored atomic.Int64
}

// update makes a change that any of the engine's parts may be waiting for.
func (o *assignedPartition) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.publish()
	o.offer()
	o.set.changed.Send()
}

// The methods below need the lock.

func (in *input) wantsRecords() bool {
	return in.of.Phase() == partition.Running && !in.stalled && !in.of.startUnsaved
}

func (o *assignedPartition) load(ctx context.Context) *ownership {
	o.Load()
	o.own = new(ownership)
	o.own.held, o.own.release = context.WithCancel(ctx)
	o.own.working, o.own.stopWorking = context.WithCancel(o.own.held)
	return o.own
}

func (o *assignedPartition) halt() {
	if o.Phase() == partition.Loading {
		o.own.stopWorking()
	}
	o.Halt()
	o.leaving = true
}

// drop gives up what is not committed. While the partition is assigned, it is then loaded afresh.
func (o *assignedPartition) drop() {
	if o.own != nil {
		o.gaveUp = o.gaveUp || o.leaving && o.Unsaved()
		o.Drop()
		o.own.release()
		o.own, o.startUnsaved = nil, false
		o.clearTimer()
		o.set.dropped.Send()
	}
}

// offer asks for a worker, if the partition has work for one more.
func (o *assignedPartition) offer() {
	if !o.queued && o.Ready() {
		o.queued = true
		o.set.pool.offer(o)
	}
}

// publish acts on what the state machine now wants. It runs for every record, so it touches what
// partitions share only where something is due.
func (o *assignedPartition) publish() {
	if o.WantsBytes() && o.set.heldBytes.Load() < int64(o.set.maxBytes/2) {
		o.Borrow()
	}
	if at := o.WakeAt(); !at.IsZero() && (o.stopTimer == nil || at.Before(o.wakeAt)) {
		o.setTimer()
	}
	if o.watchRun(); o.WantsEnds() {
		o.set.endsWanted.Send()
	}
	for q := range o.queries {
		q.try(o)
	}
	const step = 32
	s, now, was := o.set, o.Totals(), &o.published
	n, bytes := now.InFlight-was.InFlight, now.InFlightBytes+now.BacklogBytes-was.InFlightBytes
	if large := max(bytes, -bytes) >= s.maxBytes/256; large || max(n, -n) >= step || (now.InFlight == 0) != (was.InFlight == 0) {
		was.InFlight, was.InFlightBytes = now.InFlight, was.InFlightBytes+bytes
		if s.heldBytes.Add(int64(bytes)); s.inFlight.Add(int64(n)) <= lowWater || large {
			s.changed.Send()
		}
	}
	if now.Backlog == 0 && was.Backlog > 0 {
		s.changed.Send()
	}
	was.Backlog = now.Backlog
	for _, in := range o.inputs {
		in.publish()
	}
	if n := now.Effects - was.Effects; n != 0 {
		s.effects.Add(int64(n))
		s.effectBytes.Add(int64(now.EffectBytes - was.EffectBytes))
		if was.Effects, was.EffectBytes = now.Effects, now.EffectBytes; n < 0 {
			s.pool.wake()
		} else if !s.listener.ExactlyOnce || s.effectsReach(0.25) {
			// Without a transaction to wait for, emits leave at once.
			s.commitNow.Send()
		}
	}
}

func (in *input) publish() {
	s := in.of.set
	if in.stalled = in.stalled && in.Full(); in.wantsRecords() != in.wanted {
		in.wanted = !in.wanted
		s.steer[in.index].Send()
	}
	if in.Parked() > 0 || in.behind {
		_, behind, room := in.Behind()
		if behind && room && !in.behind {
			s.reread.Send()
			s.rereading.Send()
		}
		in.behind = behind && room
	}
}

// setTimer is not called for a later time than the last: waking for nothing is cheaper than
// moving the timer for every record.
func (o *assignedPartition) setTimer() {
	o.clearTimer()
	now := o.set.clock.Now()
	o.Tick(now)
	if o.wakeAt = o.WakeAt(); !o.wakeAt.IsZero() {
		o.stopTimer = o.set.clock.AfterFunc(o.wakeAt.Sub(now), func() { o.update(o.clearTimer) })
	}
}

func (o *assignedPartition) clearTimer() {
	if o.stopTimer != nil {
		o.stopTimer()
		o.stopTimer = nil
	}
}

func (o *assignedPartition) fields(more ...zap.Field) []zap.Field { return fieldsOf(o.id, more...) }

func fieldsOf(id record.TopicPartition, more ...zap.Field) []zap.Field {
	return append([]zap.Field{zap.String("topic", id.Topic), zap.Int32("partition", id.Partition)}, more...)
}
