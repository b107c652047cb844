package process

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// timing is a task's way through its key's deadlines.
type timing struct {
	// tick is set if no record is behind the task.
	tick bool
	// event, if the record has one, is the stream time up to which deadlines fire.
	event *time.Time
	own   time.Time
	// known is set once the event time has been looked for, and caughtUp once no deadline is
	// left before it.
	known, caughtUp bool
	// firing is what has happened to the deadline in hand, if any.
	firing *Task
	// muted, unless nil, says whether the last one to fire was replayed.
	muted *bool
	// late is set once the record has been counted as that.
	late bool
	// moment is that of the first call, if called is set.
	times  call.Times
	called bool
}

func (t *timing) newTimes() *call.Times {
	if t.called {
		return new(call.Times)
	}
	t.called = true
	return &t.times
}

// Tick returns a task that fires a key's deadlines, one in each turn: those that its
// stream time has reached, and those on the wall clock up to until.
func Tick(tp record.TopicPartition, key []byte, until time.Time) Task {
	return Task{Record: standIn(tp, key), Watermark: until, timing: &timing{tick: true}}
}

func standIn(tp record.TopicPartition, key []byte) *record.Record {
	return &record.Record{TopicPartition: tp, Offset: record.NoOffset, Key: key}
}

// reachEventTime fires the deadlines up to a record's event time and its watermark, and is busy until
// the record may be handled. In the other order it could cancel the very timeout that it has overrun.
func (d *Worker) reachEventTime(ctx context.Context, t *Task, h *plan.Handler, state *store.Cells) (_ Result, busy bool) {
	if failed := d.learnEventTime(t, h); failed != nil {
		return d.fail(ctx, t, h, failed, blame{}), true
	}
	if !t.timing.caughtUp && d.deadlines {
		if result, busy := d.catchUp(ctx, t, state); busy {
			return result, true
		}
		t.timing.caughtUp = true
	}
	return Result{}, false
}

func (d *Dispatcher) learnEventTime(t *Task, h *plan.Handler) *failure.Error {
	if t.timing == nil {
		t.timing = new(timing)
	}
	if e := t.Entry; !t.timing.known && d.Listener.InTimeOrder() && (e.Event != 0 || d.Listener.IsStep()) {
		if t.timing.known = true; e.Event != 0 {
			t.timing.own = e.Event.UTC()
			t.timing.event = &t.timing.own
		}
	} else if !t.timing.known {
		event, failed := d.eventTime(h, t.Record)
		if failed != nil {
			return failed
		}
		t.timing.known, t.timing.event = true, event
		t.timing.caughtUp = t.timing.caughtUp && event == nil
	}
	return nil
}

// attemptTimed moves the key's stream time along with the record's other changes.
func (d *Worker) attemptTimed(ctx context.Context, t *Task, h *plan.Handler, turn call.Turn) Result {
	if t.timing.event != nil {
		if turn.Times.Event = t.timing.event.UTC(); !d.Listener.InTimeOrder() {
			turn.Times.First = timeline.Observe
		}
	}
	result, succeeded := d.attempt(ctx, t, h, turn)
	d.countLate(t, turn.Times.Late.Load())
	// If it has none because it is not valid, it may be at the next attempt.
	if t.timing.known = t.timing.event != nil; succeeded {
		result.wake(turn.Times)
	}
	return result
}

// eventTime finds and checks a record's, before that can close anything. It is nil for one
// that has none or is not valid, of which its handler's middleware is to hear.
func (d *Dispatcher) eventTime(h *plan.Handler, r *record.Record) (event *time.Time, _ *failure.Error) {
	if h.EventTime == nil {
		return nil, nil
	}
	var err error
	if panicked := guarded("finding the event time", func() error { event, err = h.EventTime(r, d.Clock.Now()); return nil }); panicked != nil {
		return nil, failure.New(failure.Panic, panicked)
	} else if err != nil {
		return nil, failure.OfCodec(failure.Permanent, err)
	}
	return event, nil
}

// countLate also counts a record that its handler has called late by itself.
func (d *Dispatcher) countLate(t *Task, missedWindow bool) {
	if !t.timing.late && (missedWindow || t.cause != nil && t.cause.Kind == failure.Late) {
		t.timing.late = true
		d.Metrics.Late.Inc()
	}
}

// wake takes what a call has changed about its key's deadlines.
func (r *Result) wake(m *call.Times) {
	m.Lock()
	defer m.Unlock()
	r.Wake, r.Deadline = m.Wake, m.Deadline
}
