package engine

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
)

// A worker stays with a partition for so many turns, or until their handlers have taken so long.
// So quick handlers take the pool's lock once for many records, and slow ones still share the
// workers evenly among the partitions.
const (
	maxRun     = 128
	maxRunTime = 500 * time.Microsecond
	// slowRun is how long records wait behind one worker. So handlers of 15 µs and more use all cores.
	slowRun = 2 * time.Millisecond
)

// worker is what one goroutine of the pool keeps from partition to partition.
type worker struct {
	*process.Worker
	turn partition.Turn
	// again, unless nil, is the partition that it has just left with more to do.
	again *assignedPartition
}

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
	queue []*assignedPartition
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

func (p *pool) start(workers int, d *process.Dispatcher) {
	p.worker = func() {
		w := &worker{Worker: d.NewWorker()}
		for o := p.take(w); o != nil; o = p.take(w) {
			p.run(o, w)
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
	p.set.changed.Send()
	return func() {
		p.awaiting.Add(-1)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.surplus++
	}
}

// handling counts the handlers that run, without the calls that wait for an acknowledgement.
func (p *pool) handling() (n int) {
	each(p.set.all(), func(o *assignedPartition) { n += len(o.Running()) })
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
	return some(p.set.all(), func(o *assignedPartition) bool { return len(o.Running()) > 0 })
}

func (p *pool) offer(o *assignedPartition) {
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
func (p *pool) take(w *worker) (o *assignedPartition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.again != nil {
		// This worker is free for it, so no other needs waking.
		p.queue, w.again = append(p.queue, w.again), nil
	}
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

// run takes a partition's turns one after the other. Between those of a run, nothing that
// partitions share is touched.
func (p *pool) run(o *assignedPartition, w *worker) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued = false
	turn, effectBytes := &w.turn, o.Totals().EffectBytes
	for n, took := 0, time.Duration(0); n < maxRun && took < maxRunTime && o.Ready() && p.set.mayRun(); n++ {
		own := o.own
		if o.Next(turn); n == 0 || !turn.InRun() {
			if o.Refill() {
				o.publish()
			}
			o.offer()
			o.watchRun()
		}
		o.mu.Unlock()
		result := w.Attempt(own.working, turn.Tasks, own.store)
		if p.set.listener.Hooks.Idle != nil && turn.Tasks[0].Record.Offset != record.NoOffset {
			p.lastActive.Store(new(p.set.clock.Now()))
		}
		o.mu.Lock()
		inRun := turn.InRun()
		if o.Done(turn, &result); !inRun {
			took += result.Took
		}
		if !inRun || result.Next != process.Done || o.Totals().EffectBytes-effectBytes >= partition.MinCut {
			o.publish()
			effectBytes = o.Totals().EffectBytes
		}
	}
	w.Rest()
	o.stopWatching()
	o.publish()
	if !o.queued && o.Ready() {
		o.queued, w.again = true, o
	}
	p.set.changed.Send()
}

// watchRun has a partition spread over the workers once its records have waited too long behind a turn.
// It needs the lock.
func (o *assignedPartition) watchRun() {
	if o.watching || !o.Queueing() {
		return
	} else if o.watching = true; o.watch != nil {
		o.watch.Reset(slowRun)
		return
	}
	o.watch = time.AfterFunc(slowRun, func() {
		o.update(func() {
			if o.watching && o.Queueing() {
				o.Spread()
			}
			o.watching = false
		})
	})
}

func (o *assignedPartition) stopWatching() {
	if o.watching {
		o.watching = false
		o.watch.Stop()
	}
}

// activeAt is now while a record is in flight, and else when the last one finished.
func (p *pool) activeAt() time.Time {
	if p.set.inFlight.Load() > 0 || some(p.set.assigned(), func(o *assignedPartition) bool { return o.Totals().Backlog > 0 }) {
		return p.set.clock.Now()
	}
	return *cmp.Or(p.lastActive.Load(), new(time.Time))
}
