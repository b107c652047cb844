package process

import (
	"cmp"
	"context"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// firstDue looks for the first deadline on the task's way, which it leaves in d.due. If it cannot, the result says what follows.
func (d *Worker) firstDue(ctx context.Context, t *Task, state *store.Cells) (found bool, stopped *Result) {
	if t.Record.Key == nil {
		return false, nil
	} else if d.cell == nil {
		d.cell = state.Open(t.Record.Key)
	}
	event := t.event
	if d.Listener.InTimeOrder() {
		event = t.Entry.Until
	}
	found, err := timeline.Look(d.cell, event, t.Watermark, &d.due)
	if err != nil {
		return false, new(d.putOff(ctx, t, failure.New(failure.Unavailable, err)))
	}
	return found, nil
}

// catchUp takes a turn at the first deadline on the task's way. If there is none, it is not busy.
func (d *Worker) catchUp(ctx context.Context, t *Task, state *store.Cells) (_ Result, busy bool) {
	if found, stopped := d.firstDue(ctx, t, state); stopped != nil {
		return *stopped, true
	} else if !found {
		// An operator may have erased the one in hand.
		t.firing = nil
		return Result{}, false
	}
	due, turn := &d.due, call.Turn{State: state, Fetched: t.Fetched, Muted: d.due.Muted}
	if !due.Wall && !d.Listener.InTimeOrder() {
		// The windows that a deadline on the wall clock has closed emit only if it does.
		turn.Muted = due.Muted || t.fired && t.firedMuted || !t.fired && t.Muted
	}
	result, removed := d.fire(ctx, t, turn)
	if removed {
		t.fired, t.firedMuted, t.firing = true, turn.Muted, nil
		if result.Wake != nil && result.Wake.Equal(timeline.AtOnce) {
			result.Wake = nil
		}
	}
	return result, true
}

// tickTurn takes a turn at a tick. That ends with the last deadline that is due, and says when the key needs the next.
func (d *Worker) tickTurn(ctx context.Context, t *Task, state *store.Cells) Result {
	if d.misplaced(t) {
		return Result{Next: Hold}
	}
	result, _ := d.catchUp(ctx, t, state)
	if result.Next != Done {
		return result
	} else if more, stopped := d.firstDue(ctx, t, state); more || stopped != nil {
		return result
	}
	// The head has just been read.
	wake, deadline, _ := timeline.Next(d.cell)
	if t.Finished, result.Wake = true, &wake; d.Listener.InTimeOrder() {
		result.Deadline = &deadline
	}
	return result
}

// fire takes a turn at the deadline in d.due, and reports whether it has gone.
func (d *Worker) fire(ctx context.Context, t *Task, turn call.Turn) (result Result, removed bool) {
	due := &d.due.Deadline
	h := d.Listener.Router.Due[due.Store]
	var entry store.Value
	if h != nil && due.Handle {
		var err error
		if entry, err = d.cell.Get(due.Store, due.ID); err == nil && entry.Exists() && t.firing == nil {
			t.firing, err = d.newFiring(t, entry, turn.Muted)
		}
		if err != nil {
			return d.putOff(ctx, t, failure.New(failure.Unavailable, err)), false
		}
	}
	switch own := t.firing; {
	case own != nil && own.cause != nil:
		result = d.deadLetter(ctx, own)
	case entry.Exists():
		turn.Times = &call.Times{Due: own.Watermark, First: d.remove, Decoded: entry.Decoded}
		if t.Entry != nil {
			turn.Times.Entry = new(d.entryOfDue(t))
		}
		result, removed = d.attempt(ctx, own, h, turn)
		if d.countLate(own, turn.Times.Late.Load()); removed {
			result.wake(turn.Times)
			return result, true
		}
	default:
		t.firing = nil
	}
	if t.firing != nil && !t.firing.Finished {
		return result, false
	}
	// No handler has removed it: there is none, or that goes with its dead letter.
	if result = d.maintain(ctx, t, turn, result.Effects); result.Next != Done && t.firing != nil {
		t.firing.Finished = false
	}
	return result, result.Next == Done
}

// removeDue is the first step of a call for the deadline in d.due.
func (d *Worker) removeDue(c *call.Call) error {
	due := d.due.Deadline
	if due.Store == timeline.Forgetting || due.Store == timeline.Idling || due.Store == timeline.Expiring || d.Listener.Store(due.Store) != nil {
		return timeline.Fire(c, due)
	}
	d.Log.Warn("a window or timer came due in state that is no longer declared; its entry is left alone",
		append(call.Fields(c.Record), zap.String("state", due.Store))...)
	return timeline.Cancel(c, due)
}

// newFiring returns the task for a deadline that has a handler.
func (d *Worker) newFiring(t *Task, entry store.Value, muted bool) (_ *Task, err error) {
	due := &d.due
	f := &struct {
		Task
		record record.Record
		header [1]record.Header
	}{Task: Task{Fetched: t.Fetched, Watermark: due.At, Muted: muted}}
	if !due.Wall && !d.Listener.InTimeOrder() {
		f.Watermark = t.Record.Timestamp
	}
	f.header[0] = record.Header{Name: deadletter.StateHeader, Value: []byte(due.Store)}
	f.Record, f.record = &f.record, record.Record{TopicPartition: t.Record.TopicPartition, Offset: record.NoOffset, Key: t.Record.Key, Headers: f.header[:]}
	if f.record.Value, err = entry.Encoded(); err != nil {
		return nil, err
	}
	return &f.Task, nil
}

// entryOfDue gives the deadline its place in time order. It stems from no record, whichever has come upon it.
func (d *Worker) entryOfDue(t *Task) order.Entry {
	if d.due.Wall || !d.Listener.InTimeOrder() {
		return order.Entry{Now: t.Entry.Now}
	}
	return order.Entry{Now: record.TimeOf(d.due.At)}
}

// ownWork stands for the handler of a call that has nothing but its first step.
var ownWork = &plan.Handler{Name: "of timers"}

// ownCall is such a call. No code of the user's sees it, so it can be used again.
type ownCall struct {
	call  call.Call
	times call.Times
	entry order.Entry
}

// maintain removes the deadline in a call of the framework's own, whose effects follow the given ones. It is tried until it works.
func (d *Worker) maintain(ctx context.Context, t *Task, turn call.Turn, before []*record.Out) (result Result) {
	if d.own == nil {
		d.own = new(ownCall)
	}
	own := d.own
	defer func() { *own = ownCall{} }()
	if turn.Times, own.times.First = &own.times, d.remove; t.Entry != nil {
		own.entry, own.times.Entry = d.entryOfDue(t), &own.entry
	}
	effects, failed := d.call(ctx, &own.call, ownWork, t.Record, turn)
	if result.Effects = append(before, effects...); failed == nil && d.Listener.Inbox != nil {
		failed = d.storeOwnWork(ctx, &own.call, result.Effects)
	}
	if failed != nil {
		return d.putOff(ctx, cmp.Or(t.firing, t), failed)
	}
	result.wake(&own.times)
	return result
}

func (d *Worker) putOff(ctx context.Context, t *Task, failed *failure.Error) Result {
	if ctx.Err() != nil {
		return Result{Next: Abandoned}
	}
	t.last = failed
	t.outages++
	d.failures.write(zap.ErrorLevel, "cannot keep a key's windows and timers; its records wait", t, failed)
	return d.afterFailure(outageRetry.Delay(t.outages))
}
