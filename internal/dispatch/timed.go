package dispatch

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/timeline"
	"github.com/headwater/headwater/internal/topology"
)

// Timed comes with an outcome whose effects count although its task may be unfinished.
type Timed struct {
	// Again keeps the task first in its lane, ready for another turn. If it has
	// finished, it must [Task.Continue].
	Again bool
	// Wake, unless nil, replaces the time at which its key needs a [Tick].
	Wake *time.Time
}

// timing is a task's way through its key's appointments.
type timing struct {
	// tick is set if no record is behind the task.
	tick bool
	// The appointments to keep are those in stream time up to event, if the record has
	// one, and those on the wall clock up to until.
	event *time.Time
	until time.Time
	// handler is set once the record is routed and its event time known, so that filters
	// run once. caughtUp is set once no appointment is left before it.
	handler  *topology.Handler
	caughtUp bool
	// firing is what has happened to the appointment in hand, if any.
	firing *Task
	// late is set once the record has been counted as that.
	late bool
}

// Tick returns a task that keeps a key's appointments, one in each turn: those that its
// stream time has reached, and those on the wall clock up to until.
func Tick(tp record.TopicPartition, key []byte, until time.Time) Task {
	return Task{Record: standIn(tp, key), timing: &timing{tick: true, until: until}}
}

func standIn(tp record.TopicPartition, key []byte) *record.Record {
	return &record.Record{TopicPartition: tp, Offset: record.NoOffset, Key: key}
}

// Continue turns a finished record into a tick for what it has made due.
func (t *Task) Continue() { *t = Tick(t.Record.TopicPartition, t.Record.Key, time.Time{}) }

// attemptTimed keeps the appointments up to a record's event time and up to now, and then
// handles the record. In the other order it could cancel the very timeout that it has overrun.
func (d *Dispatcher) attemptTimed(ctx context.Context, t *Task, state *topology.State) Outcome {
	if t.timing == nil {
		t.timing = new(timing)
	}
	if t.timing.tick {
		outcome, busy := d.catchUp(ctx, t, state)
		t.Finished = !busy
		return outcome
	}
	h := t.timing.handler
	if h == nil || t.cause != nil {
		var outcome Outcome
		if h, outcome = d.route(ctx, t); h == nil {
			return outcome
		}
		event, failed := d.eventTime(h, t.Record)
		if failed != nil {
			return d.fail(ctx, t, h, failed, 0)
		}
		t.timing.handler, t.timing.event, t.timing.until = h, event, d.Clock.Now()
		t.timing.caughtUp = t.timing.caughtUp && event == nil
	}
	if !t.timing.caughtUp {
		if outcome, busy := d.catchUp(ctx, t, state); busy {
			return outcome
		}
		t.timing.caughtUp = true
	}

	moment := new(call.Moment)
	outcome, succeeded := d.attempt(ctx, t, h, after(h, func(c *call.Call) error {
		if t.timing.event == nil {
			return nil
		}
		return timeline.Observe(c, *t.timing.event)
	}), call.Turn{State: state, Moment: moment})
	if d.countLate(t, moment); t.timing.event == nil {
		// If that is because it is not valid, it may be at the next attempt.
		t.timing.handler = nil
	}
	if wake := wakeOf(moment); succeeded && wake != nil && wake.Equal(timeline.AtOnce) {
		outcome.Timed = &Timed{Again: true}
	} else if succeeded && wake != nil {
		outcome.Timed = &Timed{Wake: wake}
	}
	return outcome
}

// eventTime finds and checks a record's, before that can close anything. It is nil for one
// that has none or is not valid, of which its handler's middleware is to hear.
func (d *Dispatcher) eventTime(h *topology.Handler, r *record.Record) (event *time.Time, _ *failure.Error) {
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

// after returns a stand-in that runs first and then the handler, middleware and all.
func after(h *topology.Handler, first func(*call.Call) error) *topology.Handler {
	whole := *h
	whole.Handle = func(ctx context.Context, r *record.Record) error {
		if err := first(call.From(ctx)); err != nil {
			return err
		}
		return h.Handle(ctx, r)
	}
	return &whole
}

// countLate also counts a record that its handler has called late by itself.
func (d *Dispatcher) countLate(t *Task, m *call.Moment) {
	if !t.timing.late && (m.Late.Load() || t.cause != nil && t.cause.Kind == failure.Late) {
		t.timing.late = true
		d.Metrics.Late.Inc()
	}
}

func wakeOf(m *call.Moment) *time.Time {
	m.Lock()
	defer m.Unlock()
	return m.Wake
}
