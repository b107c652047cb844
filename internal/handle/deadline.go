package handle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/store/timeline"
)

// catchUp takes a turn at the first deadline on the task's way. If there is none, it
// is not busy, and the result has the key's wake time.
func (d *Worker) catchUp(ctx context.Context, t *Task, state store.Store) (_ Result, busy bool) {
	var due timeline.Due
	var event time.Time
	if t.timing.event != nil {
		event = *t.timing.event
	}
	result, ok := d.maintain(ctx, t, call.Turn{Store: state, Moment: new(call.Moment), Replayed: t.Replayed}, func(c *call.Call) error {
		due = timeline.Look(c, event, t.Horizon)
		return nil
	})
	if !ok {
		return result, true
	} else if due.Deadline == nil {
		return Result{Wake: &due.Wake}, false
	}

	if t.timing.firing == nil {
		r := standIn(t.Record.TopicPartition, t.Record.Key)
		r.Value, r.Headers = due.Entry, []record.Header{{Name: deadletter.StateHeader, Value: []byte(due.Store)}}
		t.timing.firing = &Task{Record: r, Fetched: t.Fetched, Horizon: due.At, Replayed: due.Replayed, timing: new(timing)}
		if !due.Wall {
			t.timing.firing.Horizon, t.timing.firing.Replayed = t.Record.Timestamp, *cmp.Or(t.timing.muted, &t.Replayed)
		}
	}
	result, moment := d.fire(ctx, t.timing.firing, due, state)
	if moment != nil {
		// The windows that a deadline on the wall clock has closed emit only if it does.
		t.timing.muted, t.timing.firing = &t.timing.firing.Replayed, nil
		if wake := wakeOf(moment); wake != nil && !wake.Equal(timeline.AtOnce) {
			result.Wake = wake
		}
	}
	return result, true
}

// fire takes a turn at one deadline. Once that is removed, it returns the moment of
// the call that did so.
func (d *Worker) fire(ctx context.Context, t *Task, due timeline.Due, state store.Store) (Result, *call.Moment) {
	remove := func(c *call.Call) error { return timeline.Fire(c, *due.Deadline) }
	var letter Result
	switch h := d.Listener.Router.Due[due.Store]; {
	case t.cause != nil:
		letter = d.deadLetter(ctx, t)
	case h != nil && due.Handle && due.Entry != nil:
		moment := &call.Moment{Due: t.Horizon}
		result, succeeded := d.attempt(ctx, t, h, preceded(h, remove), call.Turn{Store: state, Moment: moment, Fetched: t.Fetched, Replayed: t.Replayed})
		if d.countLate(t, moment); succeeded {
			return result, moment
		}
		letter = result
	case due.Store != timeline.Forgetting && due.Store != timeline.Idling && !slices.ContainsFunc(d.Listener.Stores, func(s *plan.Store) bool { return s.Name == due.Store }):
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
	moment := new(call.Moment)
	removed, ok := d.maintain(ctx, t, call.Turn{Store: state, Moment: moment, Replayed: t.Replayed}, remove)
	if t.Finished = ok; !ok {
		return removed, nil
	}
	return Result{Effects: slices.Concat(letter.Effects, removed.Effects)}, moment
}

// maintain runs the framework's own work on a key as a call. It is tried until it works.
func (d *Worker) maintain(ctx context.Context, t *Task, turn call.Turn, work func(*call.Call) error) (_ Result, ok bool) {
	h := &plan.Handler{Name: "of timers", Handle: func(ctx context.Context, _ *record.Record) error { return work(call.From(ctx)) }}
	effects, failed := d.Run(ctx, d.newCall(), h, t.Record, turn)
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
