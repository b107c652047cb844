package process

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
)

// timing is a task's way through its key's deadlines.
type timing struct {
	// event, if the record has one, is the stream time up to which deadlines fire.
	event record.Time
	// decoded, unless nil, is the handler's parameter, which was needed for that.
	decoded any
	// firing is what has happened to the deadline in hand, if that has a handler.
	firing *Task
	// tick is set if no record is behind the task.
	tick bool
	// known is set once the event time has been looked for, and caughtUp once no deadline is
	// left before it.
	known, caughtUp bool
	// fired is set once a deadline has, and firedMuted if the last one was muted.
	fired, firedMuted bool
	// late is set once the record has been counted as that.
	late bool
}

// Tick returns a task that fires a key's deadlines, one in each turn: those that its
// stream time has reached, and those on the wall clock up to until.
func Tick(tp record.TopicPartition, key []byte, until time.Time) Task {
	return Task{Record: &record.Record{TopicPartition: tp, Offset: record.NoOffset, Key: key}, Watermark: until, timing: timing{tick: true}}
}

// timedTurn fires the deadlines up to a record's event time and its watermark, each in a turn of its own, before the
// record is handled. In the other order it could cancel the very timeout that it has overrun.
func (d *Worker) timedTurn(ctx context.Context, tasks []*Task, h *plan.Handler, turn call.Turn) Result {
	t := tasks[0]
	if failed := d.learnEventTime(t, h); failed != nil {
		return d.fail(ctx, t, h, failed, blame{})
	}
	if !t.caughtUp && d.deadlines {
		if result, busy := d.catchUp(ctx, t, turn.State); busy {
			return result
		}
		t.caughtUp = true
	}
	if turn.Times = (&call.Times{Entry: t.Entry}); h.Batch != nil {
		return d.attemptBatch(ctx, tasks, h, turn)
	}
	// The handler may change its parameter, so a retry decodes anew.
	turn.Times.Event, turn.Times.Decoded, t.decoded = t.event.UTC(), t.decoded, nil
	if t.event != 0 && !d.Listener.InTimeOrder() {
		// The key's stream time moves along with the record's other changes.
		turn.Times.First = timeline.Observe
	}
	result, succeeded := d.attempt(ctx, t, h, turn)
	d.countLate(t, turn.Times.Late.Load())
	// If it has none because it is not valid, it may be at the next attempt.
	if t.known = t.event != 0; succeeded {
		result.wake(turn.Times)
	}
	return result
}

func (d *Dispatcher) learnEventTime(t *Task, h *plan.Handler) *failure.Error {
	if e := t.Entry; !t.known && d.Listener.InTimeOrder() && (e.Event != 0 || d.Listener.IsStep()) {
		t.known, t.event = true, e.Event
	} else if !t.known {
		event, failed := d.eventTime(h, t.Record, d.Clock.Now())
		if failed != nil {
			return failed
		}
		t.known, t.event, t.decoded, t.caughtUp = true, event.Time, event.Param, t.caughtUp && event.Time == 0
	}
	return nil
}

// eventTime finds and checks a record's, before that can close anything. It is none for one
// that has none or is not valid, of which its handler's middleware is to hear.
func (d *Dispatcher) eventTime(h *plan.Handler, r *record.Record, now time.Time) (event plan.Event, _ *failure.Error) {
	if h.EventTime == nil {
		return event, nil
	}
	var err error
	if panicked := guarded("finding the event time", func() error { event, err = h.EventTime(r, now); return nil }); panicked != nil {
		return event, failure.New(failure.Panic, panicked)
	} else if err != nil {
		return event, failure.OfCodec(failure.Permanent, err)
	}
	return event, nil
}

// countLate also counts a record that its handler has called late by itself.
func (d *Dispatcher) countLate(t *Task, missedWindow bool) {
	if !t.late && (missedWindow || t.cause != nil && t.cause.Kind == failure.Late) {
		t.late = true
		d.Metrics.Late.Inc()
	}
}

// wake takes what a call that has ended has changed about its key's deadlines.
func (r *Result) wake(m *call.Times) { r.Wake, r.Deadline = m.Wake, m.Deadline }
