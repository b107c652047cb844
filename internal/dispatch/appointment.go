package dispatch

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/timeline"
	"github.com/headwater/headwater/internal/topology"
)

// catchUp takes a turn at the first appointment on the task's way. If there is none, it
// is not busy, and the outcome has the key's wake time.
func (d *Dispatcher) catchUp(ctx context.Context, t *Task, state *topology.State) (_ Outcome, busy bool) {
	var due timeline.Due
	var event time.Time
	if t.timing.event != nil {
		event = *t.timing.event
	}
	outcome, ok := d.chore(ctx, t, call.Turn{State: state, Moment: new(call.Moment)}, func(c *call.Call) error {
		due = timeline.Look(c, event, t.timing.until)
		return nil
	})
	if !ok {
		return outcome, true
	} else if due.Appointment == nil {
		return Outcome{Timed: &Timed{Wake: &due.Wake}}, false
	}

	if t.timing.firing == nil {
		r := standIn(t.Record.TopicPartition, t.Record.Key)
		r.Value, r.Headers = due.Entry, []record.Header{{Name: deadletter.StateHeader, Value: []byte(due.Store)}}
		t.timing.firing = &Task{Record: r, timing: new(timing)}
	}
	outcome, moment := d.keep(ctx, t.timing.firing, due, state)
	if moment != nil {
		t.timing.firing, outcome.Timed = nil, &Timed{Again: true}
		if wake := wakeOf(moment); wake != nil && !wake.Equal(timeline.AtOnce) {
			outcome.Timed.Wake = wake
		}
	}
	return outcome, true
}

// keep takes a turn at one appointment. Once that is struck off, it returns the moment of
// the call that did so.
func (d *Dispatcher) keep(ctx context.Context, t *Task, due timeline.Due, state *topology.State) (Outcome, *call.Moment) {
	strike := func(c *call.Call) error { return timeline.Keep(c, *due.Appointment) }
	var letter Outcome
	switch h := d.Listener.Router.Due[due.Store]; {
	case t.cause != nil:
		letter = d.deadLetter(ctx, t)
	case h != nil && due.Handle && due.Entry != nil:
		moment := new(call.Moment)
		outcome, succeeded := d.attempt(ctx, t, h, after(h, strike), call.Turn{State: state, Moment: moment})
		if d.countLate(t, moment); succeeded {
			return outcome, moment
		}
		letter = outcome
	case due.Store != timeline.Forgetting && !slices.ContainsFunc(d.Listener.Stores, func(s *topology.Store) bool { return s.Name == due.Store }):
		d.Log.Warn("a window or timer came due in state that is no longer declared; its entry is left alone",
			append(call.Fields(t.Record), zap.String("state", due.Store))...)
		strike = func(c *call.Call) error { return timeline.Cancel(c, *due.Appointment) }
		t.Finished = true
	default:
		t.Finished = true
	}
	if !t.Finished {
		return letter, nil
	}
	// No handler has struck it off: there is none, or that goes with its dead letter.
	moment := new(call.Moment)
	struck, ok := d.chore(ctx, t, call.Turn{State: state, Moment: moment}, strike)
	if t.Finished = ok; !ok {
		return struck, nil
	}
	return Outcome{Effects: slices.Concat(letter.Effects, struck.Effects)}, moment
}

// chore runs the framework's own work on a key as a call. It is tried until it works.
func (d *Dispatcher) chore(ctx context.Context, t *Task, turn call.Turn, work func(*call.Call) error) (_ Outcome, ok bool) {
	h := &topology.Handler{Name: "of timers", Handle: func(ctx context.Context, _ *record.Record) error { return work(call.From(ctx)) }}
	effects, failed := d.Run(ctx, h, t.Record, turn)
	if failed == nil || ctx.Err() != nil {
		return Outcome{Effects: effects}, failed == nil
	}
	t.last = failed
	t.outages++
	d.Log.Error("cannot keep a key's windows and timers; its records wait", fields(t, failed)...)
	return Outcome{RetryIn: outageRetry.Delay(t.outages)}, false
}

// replayed returns the handler for a window or timer that comes back from the
// dead-letter topic, or nil.
func (d *Dispatcher) replayed(r *record.Record) *topology.Handler {
	if !d.timed || r.Header(deadletter.ForGroupHeader) == nil {
		return nil
	}
	return d.Listener.Router.Due[string(r.Header(deadletter.StateHeader))]
}
