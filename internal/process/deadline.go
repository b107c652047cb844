package process

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// look is a worker's search for a key's first deadline. It runs no code of the user's, so its call can be used again.
type look struct {
	call         call.Call
	times        call.Times
	event, until time.Time
	found        timeline.Due
	first        func(*call.Call) error
}

func (l *look) do(c *call.Call) error {
	l.found = timeline.Look(c, l.event, l.until)
	return nil
}

// firstDue looks for the first deadline on the task's way. If it cannot, the result says what follows.
func (d *Worker) firstDue(ctx context.Context, t *Task, state *store.Cells) (_ timeline.Due, _ Result, ok bool) {
	l := &d.look
	if l.event, l.until, l.times.First = (time.Time{}), t.Watermark, l.first; d.Listener.InTimeOrder() {
		l.event = t.Entry.Until.UTC()
	} else if t.timing.event != nil {
		l.event = *t.timing.event
	}
	result, ok := d.maintain(ctx, &l.call, t, call.Turn{State: state, Times: &l.times, Muted: t.Muted}, nil)
	due := l.found
	l.call, l.found = call.Call{}, timeline.Due{}
	return due, result, ok
}

// catchUp takes a turn at the first deadline on the task's way. If there is none, it
// is not busy, and the result of a tick has the key's wake time.
func (d *Worker) catchUp(ctx context.Context, t *Task, state *store.Cells) (_ Result, busy bool) {
	due, result, ok := d.firstDue(ctx, t, state)
	if !ok {
		return result, true
	} else if due.Deadline == nil && t.timing.tick {
		return Result{Wake: new(due.Wake), Deadline: due.First}, false
	} else if due.Deadline == nil {
		return Result{}, false
	}

	if t.timing.firing == nil {
		r := standIn(t.Record.TopicPartition, t.Record.Key)
		r.Value, r.Headers = due.Entry, []record.Header{{Name: deadletter.StateHeader, Value: []byte(due.Store)}}
		t.timing.firing = &Task{Record: r, Fetched: t.Fetched, Watermark: due.At, Muted: due.Muted, timing: new(timing)}
		if t.Entry != nil {
			// It stems from no record, whichever has come upon it.
			if t.timing.firing.Entry = (&order.Entry{Now: t.Entry.Now}); !due.Wall && d.Listener.InTimeOrder() {
				t.timing.firing.Entry.Now = record.TimeOf(due.At)
			}
		}
		if !due.Wall && !d.Listener.InTimeOrder() {
			t.timing.firing.Watermark, t.timing.firing.Muted = t.Record.Timestamp, due.Muted || *cmp.Or(t.timing.muted, &t.Muted)
		}
	}
	result, times := d.fire(ctx, t.timing.firing, due, state)
	if times != nil {
		// The windows that a deadline on the wall clock has closed emit only if it does.
		t.timing.muted, t.timing.firing = &t.timing.firing.Muted, nil
		if result.wake(times); result.Wake != nil && result.Wake.Equal(timeline.AtOnce) {
			result.Wake = nil
		}
	}
	return result, true
}

// fire takes a turn at one deadline. Once that is removed, it returns the moment of
// the call that did so.
func (d *Worker) fire(ctx context.Context, t *Task, due timeline.Due, state *store.Cells) (Result, *call.Times) {
	remove := func(c *call.Call) error { return timeline.Fire(c, *due.Deadline) }
	var letter Result
	switch h := d.Listener.Router.Due[due.Store]; {
	case t.cause != nil:
		letter = d.deadLetter(ctx, t)
	case h != nil && due.Handle && due.Entry != nil:
		times := &call.Times{Due: t.Watermark, First: remove, Entry: t.Entry}
		result, succeeded := d.attempt(ctx, t, h, call.Turn{State: state, Times: times, Fetched: t.Fetched, Muted: t.Muted})
		if d.countLate(t, times.Late.Load()); succeeded {
			return result, times
		}
		letter = result
	case due.Store != timeline.Forgetting && due.Store != timeline.Idling && due.Store != timeline.Expiring && d.Listener.Store(due.Store) == nil:
		d.Log.Warn("a window or timer came due in state that is no longer declared; its entry is left alone",
			append(call.Fields(t.Record), zap.String("state", due.Store))...)
		remove = func(c *call.Call) error { return timeline.Cancel(c, *due.Deadline) }
		t.Finished = true
	default:
		t.Finished = true
	}
	if !t.Finished {
		return letter, nil
	}
	// No handler has removed it: there is none, or that goes with its dead letter.
	times := &call.Times{First: remove, Entry: t.Entry}
	removed, ok := d.maintain(ctx, d.newCall(), t, call.Turn{State: state, Times: times, Muted: t.Muted}, letter.Effects)
	if t.Finished = ok; !ok {
		return removed, nil
	}
	return removed, times
}

// ownWork stands for the handler of a call that has nothing but the first step of its moment.
var ownWork = &plan.Handler{Name: "of timers"}

// maintain runs the framework's own work on a key as a call, whose effects follow the given ones. It is tried until it works.
func (d *Worker) maintain(ctx context.Context, c *call.Call, t *Task, turn call.Turn, before []*record.Out) (_ Result, ok bool) {
	effects, failed := d.call(ctx, c, ownWork, t.Record, turn)
	if effects = append(before, effects...); failed == nil && d.Listener.Inbox != nil {
		failed = d.storeOwnWork(ctx, c, effects)
	}
	if failed == nil {
		return Result{Effects: effects}, true
	} else if ctx.Err() != nil {
		return Result{Next: Abandoned}, false
	}
	t.last = failed
	t.outages++
	d.failures.write(zap.ErrorLevel, "cannot keep a key's windows and timers; its records wait", t, failed)
	return d.afterFailure(outageRetry.Delay(t.outages)), false
}
