package engine

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/call"
	"github.com/headwater/headwater/internal/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/scheduler"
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
}

// outcome is what became of one turn at a record. With neither finished nor
// retryIn, the record is left to the partition's next owner.
type outcome struct {
	finished bool
	effects  []*record.Out
	retryIn  time.Duration
}

func (e *Engine) runnable() bool { return e.scheduler.Ready() && !e.effectsReach(1) }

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
	for !e.pool.dismissed {
		if !e.runnable() {
			e.pool.idle++
			e.pool.work.Wait()
			e.pool.idle--
			e.pool.waking = false
			continue
		}
		lane, t := e.scheduler.Next()
		e.pool.busy++
		e.wakeWorker()
		e.mu.Unlock()
		result := e.attempt(t)
		e.mu.Lock()
		e.pool.busy--
		e.settle(lane, t, result)
	}
	e.mu.Unlock()
}

func (e *Engine) settle(lane *scheduler.Lane[*task], t *task, result outcome) {
	p := t.partition
	if result.finished && p.phase != dropped {
		lane.Done()
		e.finish(t, result.effects)
	} else {
		lane.Hold()
	}
	if result.retryIn > 0 && p.phase == running {
		p.retries[t] = time.AfterFunc(result.retryIn, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(p.retries, t)
			lane.Release()
			e.wakeWorker()
		})
	}
	e.notifyPoller()
}

// attempt takes one turn at a record, without Engine.mu.
func (e *Engine) attempt(t *task) outcome {
	if t.cause != nil {
		return e.deadLetter(t)
	}
	r, p := t.record, t.partition
	handler, err := e.listener.Router.Route(r)
	if err != nil {
		return e.giveUp(t, failure.New(failure.Unroutable, err))
	}
	if handler == nil {
		e.metrics.Ignored.Inc()
		return outcome{finished: true}
	}

	series, start := e.handlers[handler], time.Now()
	ctx, span := e.tracer.Start(p.ctx, handler.Name, r)
	effects, failed := e.scope.Run(ctx, handler, r, p.tables)
	span.End(failed)
	took := time.Since(start)
	series.Seconds.Observe(took.Seconds())
	if failed == nil {
		series.Handled.Inc()
		if !r.Timestamp.IsZero() {
			e.metrics.Delay.Observe(max(0, start.Sub(r.Timestamp)+took).Seconds())
		}
		return outcome{finished: true, effects: effects}
	}
	if p.ctx.Err() != nil {
		// Cut short by a hand-over, which is not the record's fault.
		return outcome{}
	}

	series.Errors.Inc()
	t.failures++
	if !failed.Kind.Retriable() || !e.listener.Retry.Allows(t.failures) {
		return e.giveUp(t, failed)
	}
	series.Retries.Inc()
	delay := e.listener.Retry.Delay(t.failures)
	e.log.Warn("handler failed; retrying", failureFields(t, failed, zap.String("handler", handler.Name), zap.Duration("retry_in", delay))...)
	return outcome{retryIn: delay}
}

func failureFields(t *task, failed *failure.Error, more ...zap.Field) []zap.Field {
	fields := append(call.Fields(t.record), zap.String("cause", string(failed.Kind)), zap.Int("attempts", t.failures), zap.String("error", failed.Error()))
	if failed.Stack != nil {
		fields = append(fields, zap.ByteString("stack", failed.Stack))
	}
	return append(fields, more...)
}
