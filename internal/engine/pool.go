package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/handle"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
)

// A worker stays with a partition for so many turns, or until their handlers have taken so long.
// So quick handlers take the pool's lock once for many records, and slow ones still share the
// workers evenly among the partitions.
const (
	maxRun     = 128
	maxRunTime = 500 * time.Microsecond
)

// attempt takes a turn at a lane's first tasks.
type attempt func(context.Context, []*handle.Task, store.Store) handle.Result

// pool is a listener's workers.
type pool struct {
	set     *partitions
	workers sync.WaitGroup
	// lastActive is when a record last finished, if there is an idle hook.
	lastActive atomic.Pointer[time.Time]

	// worker is what each worker does. awaiting counts the calls that wait for an acknowledgement.
	worker   func()
	awaiting atomic.Int64

	mu   sync.Mutex
	work sync.Cond
	// queue has the partitions with a turn to give, each once.
	queue []*owned
	idle  int
	// surplus counts the workers that are to end, since those they replaced are back.
	surplus int
	// waking is set from a signal until its worker runs. Each worker that finds work wakes
	// the next, so quick handlers do not stir the whole pool.
	waking, dismissed bool
}

func newPool(set *partitions) *pool {
	p := &pool{set: set}
	p.work.L = &p.mu
	return p
}

func (p *pool) start(workers int, do attempt) {
	p.worker = func() {
		var turn partition.Turn
		for o := p.take(); o != nil; o = p.take() {
			p.run(o, &turn, do)
		}
	}
	for range workers {
		p.workers.Go(p.worker)
	}
}

// Replace implements call.Workers. The records in flight bound how many can wait.
func (p *pool) Replace() (back func()) {
	p.awaiting.Add(1)
	p.workers.Go(p.worker)
	p.set.changed.send()
	return func() {
		p.awaiting.Add(-1)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.surplus++
	}
}

// handling counts the handlers that run, without the calls that wait for an acknowledgement.
func (p *pool) handling() (n int) {
	each(p.set.all(), func(o *owned) { n += len(o.Running()) })
	return max(0, n-int(p.awaiting.Load()))
}

// dismiss waits for the workers, unless a handler is still running.
func (p *pool) dismiss() {
	p.mu.Lock()
	p.dismissed = true
	p.work.Broadcast()
	p.mu.Unlock()
	if !p.busy() {
		p.workers.Wait()
	}
}

func (p *pool) busy() bool {
	return some(p.set.all(), func(o *owned) bool { return len(o.Running()) > 0 })
}

func (p *pool) offer(o *owned) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, o)
	p.signal()
}

// wake follows any change that may let handlers start again.
func (p *pool) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.signal()
}

// signal needs the lock.
func (p *pool) signal() {
	if p.idle > 0 && !p.waking && len(p.queue) > 0 && p.set.mayRun() {
		p.waking = true
		p.work.Signal()
	}
}

// spare reports whether more records could be started at once.
func (p *pool) spare() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idle > 0 || len(p.queue) == 0
}

// backedUp reports whether a turn is waiting for nothing but a worker.
func (p *pool) backedUp() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.queue) > 0 && p.set.mayRun()
}

// take returns nil once the pool is dismissed.
func (p *pool) take() (o *owned) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.dismissed {
		if p.surplus > 0 {
			p.surplus--
			p.signal()
			break
		}
		if len(p.queue) > 0 && p.set.mayRun() {
			o, p.queue = p.queue[0], p.queue[1:]
			p.signal()
			break
		}
		p.idle++
		p.work.Wait()
		p.idle--
		p.waking = false
	}
	return o
}

func (p *pool) run(o *owned, turn *partition.Turn, do attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued = false
	for n, took := 0, time.Duration(0); n < maxRun && took < maxRunTime && o.Ready() && p.set.mayRun(); n++ {
		own := o.own
		o.Next(turn)
		o.offer()
		o.mu.Unlock()
		result := do(own.working, turn.Tasks, own.store)
		if p.set.listener.Hooks.Idle != nil && turn.Tasks[0].Record.Offset != record.NoOffset {
			p.lastActive.Store(new(p.set.clock.Now()))
		}
		o.mu.Lock()
		o.Done(turn, result)
		o.publish()
		took += result.Took
	}
	o.offer()
	p.set.changed.send()
}

// activeAt is now while a record is in flight, and else when the last one finished.
func (p *pool) activeAt() time.Time {
	if p.set.inFlight.Load() > 0 {
		return p.set.clock.Now()
	}
	return *cmp.Or(p.lastActive.Load(), new(time.Time))
}
