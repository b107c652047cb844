package process

import (
	"context"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// route returns the record's handler, or else what became of it without one.
func (d *Dispatcher) route(ctx context.Context, t *Task, state *store.Cells) (*plan.Handler, Result) {
	if t.cause != nil {
		return nil, d.deadLetter(ctx, t)
	} else if t.handler != nil {
		return t.handler, Result{}
	} else if d.foreign(t.Record) || state != nil && repeatsRebuilt(t.Record, state) {
		return nil, d.skip(t)
	}
	h := d.replayed(t.Record)
	if h == nil {
		var err error
		if h, err = d.Listener.Route(t.Record); err != nil {
			return nil, d.unrouted(ctx, t, failure.Of(err))
		} else if h == nil {
			return nil, d.skip(t)
		}
	}
	for _, filter := range h.Filters {
		var wanted bool
		if err := guarded("a filter", func() error { wanted = filter(t.Record); return nil }); err != nil {
			return nil, d.giveUp(ctx, t, failure.New(failure.Panic, err))
		} else if !wanted {
			return nil, d.skip(t)
		}
	}
	if d.misplaced(t) {
		return nil, Result{Next: Hold}
	} else if t.Entry != nil {
		if result, is := d.outOfOrder(ctx, t); is {
			return nil, result
		}
	}
	t.handler = h
	return h, Result{}
}

// misplaced reports whether the task would work on a part of its key's state. The fault is a
// producer's, so the record is neither handled nor dead-lettered.
func (d *Dispatcher) misplaced(t *Task) bool {
	if d.Misplaced == nil {
		return false
	}
	err := d.Misplaced(t.Record)
	if err != nil && t.last == nil {
		t.last = failure.New(failure.Unroutable, err)
		t.outages++
		d.Metrics.Misplaced.Inc()
		d.failures.write(zap.ErrorLevel, "holding a partition whose keys do not meet their partners", t, t.last)
	}
	return err != nil
}

// unrouted gives up on a record that has found no handler, unless its type may be found later.
func (d *Dispatcher) unrouted(ctx context.Context, t *Task, failed *failure.Error) Result {
	if failed.Kind != failure.Unavailable {
		return d.giveUp(ctx, t, failed)
	}
	t.last = failed
	t.outages++
	delay := outageRetry.Delay(t.outages)
	d.Log.Warn("cannot find a record's type; retrying", fields(t, failed, zap.Duration("retry_in", delay))...)
	return d.afterFailure(delay)
}

func (d *Dispatcher) skip(t *Task) Result {
	t.Finished = true
	d.Metrics.Ignored.Inc()
	return Result{}
}

// foreign reports whether a replay, a retry or a dead letter is another group's.
// All groups on a topic share its retry and dead-letter topics.
func (d *Dispatcher) foreign(r *record.Record) bool {
	header := deadletter.GroupHeader
	if d.Listener.Parent == "" {
		header = deadletter.ForGroupHeader
	}
	group := r.Header(header)
	return group != nil && string(group) != d.group
}

// replayed returns the handler for a window or timer that comes back from the
// dead-letter topic, or nil.
func (d *Dispatcher) replayed(r *record.Record) *plan.Handler {
	if !d.timed || r.Header(deadletter.ForGroupHeader) == nil {
		return nil
	}
	return d.Listener.Router.Due[string(r.Header(deadletter.StateHeader))]
}

// repeatsRebuilt reports whether a record is the replay of a dead letter whose original has just
// been read again, to rebuild the state.
func repeatsRebuilt(r *record.Record, state *store.Cells) bool {
	if r.Header(deadletter.ForGroupHeader) == nil {
		return false
	}
	// If the disk fails, the partition is dropped with all that it has done.
	stored, _ := state.Stored(changelog.RebuildKey)
	rebuild := changelog.ParseRebuild(stored.Data).Topics[r.Topic]
	return r.Offset < rebuild.Until && (r.Header(deadletter.StateHeader) != nil || !deadletter.FirstTimestamp(r).Before(rebuild.Since))
}
