package engine

import (
	"sync"
	"time"

	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/record"
)

// pool is the workers' state, under Engine.mu.
type pool struct {
	workers    sync.WaitGroup
	work       sync.Cond
	idle, busy int
	// waking is set from a signal until its worker runs. Each worker that finds
	// work wakes the next, so quick handlers do not stir the whole pool.
	waking    bool
	dismissed bool
	desks     []*desk
}

// desk is what one worker is at. Since is set only when the record is first noticed
// there, which saves reading the clock for each.
type desk struct {
	record *record.Record
	since  time.Time
}

func (e *Engine) runnable() bool {
	return e.scheduler.Ready() && !e.effectsReach(1) && !e.listener.Switch.Paused()
}

// wakeWorker follows any change that may let a record start. It needs Engine.mu.
func (e *Engine) wakeWorker() {
	if e.pool.idle > 0 && !e.pool.waking && e.runnable() {
		e.pool.waking = true
		e.pool.work.Signal()
	}
}

func (e *Engine) dismissWorkers() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pool.dismissed = true
	e.pool.work.Broadcast()
}

func (e *Engine) work() {
	e.mu.Lock()
	at := &desk{}
	e.pool.desks = append(e.pool.desks, at)
	for !e.pool.dismissed {
		if !e.runnable() {
			e.pool.idle++
			e.pool.work.Wait()
			e.pool.idle--
			e.pool.waking = false
			continue
		}
		lane, t := e.scheduler.Next()
		at.record = t.Record
		if batch := e.listener.Router.Batch(); batch != nil {
			e.takeBatch(lane, t.partition, batch)
		} else {
			e.takeOne(lane, t)
		}
		*at = desk{}
		e.notifyPoller()
	}
	e.mu.Unlock()
}

// The methods below need Engine.mu. It is released from beginTurn to endTurn.

func (e *Engine) takeOne(lane *scheduler.Lane[*task], t *task) {
	p := t.partition
	e.beginTurn()
	outcome := e.dispatcher.Attempt(p.ctx, &t.Task, p.state)
	e.endTurn()
	switch {
	case p.phase == dropped || !t.Finished && outcome.Timed == nil:
		e.hold(p, lane, outcome.RetryIn)
	case outcome.Timed != nil:
		e.endTimed(lane, t, outcome)
	default:
		lane.Done()
		e.finish(t)
		e.keep(p, outcome.Effects)
	}
}

func (e *Engine) beginTurn() {
	e.pool.busy++
	e.wakeWorker()
	e.mu.Unlock()
}

func (e *Engine) endTurn() {
	e.mu.Lock()
	e.pool.busy--
}

// hold ends a lane's turn, and gives it another after the delay. With no delay its
// records are left to the partition's next owner.
func (e *Engine) hold(p *partition, lane *scheduler.Lane[*task], delay time.Duration) {
	lane.Hold()
	if delay <= 0 || p.phase != running {
		return
	}
	w := &wait{}
	p.waits[lane] = w
	w.stop = e.settings.Clock.AfterFunc(delay, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.waits[lane] == w {
			e.release(p, lane)
		}
	})
}

// wait is the timer of a held lane.
type wait struct{ stop func() bool }

func (e *Engine) release(p *partition, lane *scheduler.Lane[*task]) {
	p.waits[lane].stop()
	delete(p.waits, lane)
	if p.gathering == lane {
		p.gathering = nil
	}
	lane.Release()
	e.wakeWorker()
}
