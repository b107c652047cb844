package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// Sessioning says how a key's records fall into sessions.
type Sessioning[A any] struct {
	// Gap is the silence that ends a session. Records that are closer than that belong to the same one.
	Gap time.Duration
	// Grace is how far behind its key's stream time a record can still count. A listener in time order needs none.
	Grace time.Duration
	// Merge joins the values of two sessions that such a record bridges. It is required with a Grace.
	Merge func(earlier, later A) A
	// Idle is as in [Windowing].
	Idle time.Duration
}

// KeepSessions declares one A for each session of a record key, and lets the listener's constructor take a [Sessions] of A.
// [OnClose] gets each as a [Window] whose Start and End are the times of its first and last record.
func KeepSessions[A any](name string, sessioning Sessioning[A]) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := &plan.Store{Name: name, Due: reflect.TypeFor[Window[A]](), MayGoUnhandled: true, Gap: sessioning.Gap, Grace: sessioning.Grace}
		store.Idle = func(ctx context.Context) error {
			return Sessions[A]{handle{store: store}, &sessioning}.closeAll(current(ctx))
		}
		declare[window[A], A](d, store, nil, func(h handle) Sessions[A] { return Sessions[A]{h, &sessioning} })
		if err := checkPeriod(sessioning.Gap); err != nil {
			d.Errorf("sessions %q: the Gap: %w", name, err)
		} else if min(sessioning.Grace, sessioning.Idle) < 0 || max(sessioning.Grace, sessioning.Idle) > maxSpan {
			d.Errorf("sessions %q: its durations must be between 0 and 10 years", name)
		} else if sessioning.Grace > 0 && sessioning.Merge == nil {
			d.Errorf("sessions %q: within the Grace a record can bridge two of them, so they need a Merge", name)
		}
		d.Policy.EventTime = topology.FromTimestamp
	})
}

// Sessions is one A for each session of a record key.
type Sessions[A any] struct {
	handle     handle
	sessioning *Sessioning[A]
}

// Update replaces the value of the record's session by what change makes of it. A new session has the zero A, and two that
// the record bridges are merged first. If the record may belong to a session that has closed, nothing
// changes, it is counted as late, and the error is [ErrLate].
func (s Sessions[A]) Update(ctx context.Context, change func(A) A) error {
	c := current(ctx)
	sessions, at, now, gap := call.Open[window[A]](c, s.handle.store), c.Times.Event, timeline.Now(c), s.sessioning.Gap
	if at.IsZero() {
		return refuseTimeless(c, s.handle.store)
	}
	closedThrough, _ := call.Open[time.Time](c, s.handle.store).Get("")
	var near []window[A]
	late := at.Before(now.Add(-s.sessioning.Grace)) || at.Before(closedThrough)
	for found := range s.all(c) {
		if !found.Start.Before(at.Add(gap)) {
			break
		} else if !found.End.Add(gap).After(at) {
			continue
		} else if near = append(near, found); !found.Due.After(now) {
			late = true
			break
		}
		// No closed session reaches into an open one.
		late = late && at.Before(near[0].Start)
	}
	if late {
		c.Times.Late.Store(true)
		return fmt.Errorf("%w: its event time is %s, and its session of %s may have closed, since the stream time is %s",
			ErrLate, at.Format(time.RFC3339Nano), s.handle.store.Name, now.Format(time.RFC3339Nano))
	} else if len(near) > 1 && s.sessioning.Merge == nil {
		sessions.Misfit(errors.New("a record bridges two sessions that were kept with another Gap or Grace; give the Sessioning a Merge"))
	}
	joined := s.join(at, near)
	joined.Value = change(joined.Value)
	err := errors.Join(closeWhenIdle(c, s.handle.store, s.sessioning.Idle), sessions.Put(timeline.Stamp(joined.Start), joined))
	if extends := len(near) == 1 && near[0].Start.Equal(joined.Start); extends && near[0].Due.Equal(joined.Due) {
		return err
	} else if extends {
		return errors.Join(err, timeline.Move(c, s.closing(near[0]), s.closing(joined)))
	}
	err = errors.Join(err, timeline.Schedule(c, s.closing(joined)))
	for _, old := range near {
		if err = errors.Join(err, timeline.Cancel(c, s.closing(old))); !old.Start.Equal(joined.Start) {
			err = errors.Join(err, sessions.Delete(timeline.Stamp(old.Start)))
		}
	}
	return err
}

// join returns the session that a record makes of those near it, which are in order.
func (s Sessions[A]) join(at time.Time, near []window[A]) window[A] {
	joined := window[A]{Start: at, End: at}
	for i, part := range near {
		if i > 0 {
			joined.Value = s.sessioning.Merge(joined.Value, part.Value)
		} else if joined.Value = part.Value; part.Start.Before(at) {
			joined.Start = part.Start
		}
		if part.End.After(at) {
			joined.End = part.End
		}
	}
	joined.Due = joined.End.Add(s.sessioning.Gap + s.sessioning.Grace)
	return joined
}

// Open yields the current key's sessions that have not closed, oldest first.
func (s Sessions[A]) Open(ctx context.Context) iter.Seq[Window[A]] {
	return func(yield func(Window[A]) bool) {
		c := current(ctx)
		for found := range s.all(c) {
			if view := found.view(string(c.Record.Key), timeline.Now(c)); !view.Closed && !yield(view) {
				return
			}
		}
	}
}

// Query returns a key's sessions, oldest first, as [Value.Query] does a value.
func (s Sessions[A]) Query(ctx context.Context, key string) ([]Window[A], error) {
	return Windows[A]{handle: s.handle}.Query(ctx, key)
}

func (s Sessions[A]) all(c *call.Call) iter.Seq[window[A]] {
	return Windows[A]{handle: s.handle}.from(c, "0")
}

// closeAll is for a key that has fallen silent. Records that would have belonged to those sessions are late from now on.
func (s Sessions[A]) closeAll(c *call.Call) (err error) {
	now := timeline.Now(c)
	for open := range s.all(c) {
		closed := open
		closed.Due = now
		err = cmp.Or(err, call.Open[window[A]](c, s.handle.store).Put(timeline.Stamp(open.Start), closed), timeline.Move(c, s.closing(open), s.closing(closed)),
			call.Open[time.Time](c, s.handle.store).Put("", open.End.Add(s.sessioning.Gap)))
	}
	return err
}

func (s Sessions[A]) closing(of window[A]) timeline.Deadline {
	return Windows[A]{handle: s.handle}.closing(of)
}
