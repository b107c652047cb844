package state

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// KeepWindows declares one A for each record key and window of [EventTime], and lets
// the listener's constructor take a [Windows] of A. The name identifies the data in
// Kafka: keep it, unless you change Size or Advance.
//
// A record that meets a window of another size waits, with an error in the log. A change of Grace
// or Retention applies to new windows, and a longer Grace lets a straggler open again one that has
// been removed.
//
// Idle waits for the listener's backlog, as a [WallClock] timer does. It leaves the key's stream
// time and its retained windows; [ForgetTime] removes those.
func KeepWindows[A any](name string, windowing Windowing) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := &plan.Store{Name: name, Due: reflect.TypeFor[Window[A]](), MayGoUnhandled: true, Grace: windowing.Grace}
		store.Idle = func(ctx context.Context) error {
			return Windows[A]{handle{store: store}, windowing}.closeAll(current(ctx))
		}
		declare[window[A], A](d, store, nil, func(h handle) Windows[A] { return Windows[A]{h, windowing} })
		if err := windowing.check(); err != nil {
			d.Errorf("windows %q: %w", name, err)
		}
		d.Policy.EventTime = topology.FromTimestamp
	})
}

// OnClose calls a method once for each window of A, with its final value, and a key's
// windows oldest first. That is just before the key's first record whose event time has
// reached the window's end and grace, or just after a handler that closed it with
// [Windows.CloseThrough].
//
// The method is a handler like any other: it can emit and use the key's state, and it is
// retried and at last dead-lettered. It can update longer windows, if those have a longer
// Grace: otherwise one closes at the same moment as its last part, which is then late.
func OnClose[S, A any](method func(S, context.Context, Window[A]) error, options ...listener.HandlerOption) listener.Option {
	return onDue(method, options, func(c *call.Call, w window[A]) Window[A] {
		i := slices.IndexFunc(c.Listener().Stores, func(s *plan.Store) bool { return s.Due == reflect.TypeFor[Window[A]]() })
		c.Times.Event, c.Times.Carried = w.Start, w.End.Add(c.Listener().Stores[i].Gap-1)
		return w.view(string(c.Record.Key), w.Due)
	})
}

// ErrLate is in the error of a [Windows.Update] that missed a window because it had
// closed. Returned by the handler, it dead-letters the record at once.
var ErrLate error = failure.New(failure.Late, errors.New("the record is late"))

// Window is the value that one key has from Start until before End. A session's End is the time of its last record.
type Window[A any] struct {
	Key   string    `json:"key"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Closed is whether the value is final.
	Closed bool `json:"closed"`
	Value  A    `json:"value"`
}

// window is a Window as stored, under the stamp of its start. Beside a key's windows,
// the empty field holds the time through which CloseThrough has closed them.
type window[A any] struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Due is the stream time at which it closes.
	Due   time.Time `json:"due"`
	Value A         `json:"value"`
}

func (w window[A]) view(key string, now time.Time) Window[A] {
	return Window[A]{key, w.Start, w.End, !w.Due.After(now), w.Value}
}

// Windows is one A for each record key and window. A window exists from its first update.
type Windows[A any] struct {
	handle    handle
	windowing Windowing
}

// Update replaces the value of each open window that holds the record's event time by
// what change makes of it. A new window has the zero A. Change may modify its argument.
//
// If such a window has closed, the record is counted as late, and the error is [ErrLate].
// The other windows are updated all the same, so a handler may deal with it and return nil.
func (w Windows[A]) Update(ctx context.Context, change func(A) A) (late error) {
	c := current(ctx)
	windows, at, now := call.Open[window[A]](c, w.handle.store), c.Times.Event, timeline.Now(c)
	if at.IsZero() {
		return refuseTimeless(c, w.handle.store)
	}
	if err := closeWhenIdle(c, w.handle.store, w.windowing.Idle); err != nil {
		return err
	}
	for start := range w.windowing.starts(at) {
		field := timeline.Stamp(start)
		old, exists := windows.Get(field)
		if end := start.Add(w.windowing.Size); !exists {
			old = window[A]{Start: start, End: end, Due: end.Add(w.windowing.Grace)}
		} else if !old.End.Equal(end) {
			windows.Misfit(fmt.Errorf("its window is %v long, and not %v; give windows of another Size a new name", old.End.Sub(old.Start), w.windowing.Size))
		}
		if !old.Due.After(now) || !exists && !old.End.After(w.closedThrough(c)) {
			c.Times.Late.Store(true)
			late = fmt.Errorf("%w: its event time is %s, and the window of %s until %s has closed",
				ErrLate, at.Format(time.RFC3339Nano), w.handle.store.Name, old.End.Format(time.RFC3339Nano))
			continue
		}
		old.Value = change(old.Value)
		err := windows.Put(field, old)
		if err == nil && !exists {
			err = timeline.Schedule(c, w.closing(old))
		}
		if err != nil {
			return err
		}
	}
	return late
}

func refuseTimeless(c *call.Call, store *plan.Store) error {
	return c.Refuse(fmt.Errorf("windows %s need an event time, which tombstones, batches outside state.InTime, wall-clock timers and payloads without an EventTime method lack", store.Name))
}

// Get returns the current key's window with that start, and whether it exists.
func (w Windows[A]) Get(ctx context.Context, start time.Time) (Window[A], bool) {
	c := current(ctx)
	if found, ok := call.Open[window[A]](c, w.handle.store).Get(timeline.Stamp(start)); ok {
		return found.view(string(c.Record.Key), timeline.Now(c)), true
	}
	return Window[A]{}, false
}

// Since yields the current key's windows that end after t, open or closed, oldest
// first. The zero time gives all that are retained.
func (w Windows[A]) Since(ctx context.Context, t time.Time) iter.Seq[Window[A]] {
	return func(yield func(Window[A]) bool) {
		c := current(ctx)
		windows, now := w.after(c, t), timeline.Now(c)
		for found := range windows {
			if !yield(found.view(string(c.Record.Key), now)) {
				return
			}
		}
	}
}

// CloseThrough closes the current key's windows that end at t or before, without
// waiting for their grace, and makes records for those times late. It is for a handler
// that knows that no more will come, such as a join whose slowest input has passed t.
func (w Windows[A]) CloseThrough(ctx context.Context, t time.Time) error {
	c := current(ctx)
	windows, through, now := call.Open[window[A]](c, w.handle.store), w.closedThrough(c), timeline.Now(c)
	if !t.After(through) {
		return nil
	} else if err := timeline.Check("the time to close through", t); err != nil {
		return c.Refuse(err)
	}
	for open := range w.after(c, through) {
		if open.End.After(t) {
			break
		} else if !open.Due.After(now) {
			continue
		}
		closed := open
		closed.Due = now
		if err := errors.Join(windows.Put(timeline.Stamp(open.Start), closed), timeline.Move(c, w.closing(open), w.closing(closed))); err != nil {
			return err
		}
	}
	if c.Listener().InTimeOrder() {
		// Once the watermark has closed those windows too, the note of this can go.
		ends := func(t time.Time) timeline.Deadline {
			return timeline.Deadline{At: t.Add(w.windowing.Grace), Store: w.handle.store.Name}
		}
		if !ends(t).At.After(now) {
			return nil
		} else if err := timeline.Move(c, ends(through), ends(t)); err != nil {
			return err
		}
	}
	return call.Open[time.Time](c, w.handle.store).Put("", t.UTC())
}

// closeWhenIdle keeps a deadline on the wall clock between Idle and an eighth more ahead, so that
// a busy key seldom moves it. In time order the watermark closes a silent key's windows.
func closeWhenIdle(c *call.Call, store *plan.Store, idle time.Duration) error {
	if idle > 0 && !c.Listener().InTimeOrder() {
		return timeline.Idle(c, store.Name, c.Now().Add(idle), idle/8)
	}
	return nil
}

// closeAll is for a key that has fallen silent.
func (w Windows[A]) closeAll(c *call.Call) error {
	var last time.Time
	for open := range w.after(c, w.closedThrough(c)) {
		last = open.End
	}
	return w.CloseThrough(c, last)
}

func (w Windows[A]) closedThrough(c *call.Call) time.Time {
	t, _ := call.Open[time.Time](c, w.handle.store).Get("")
	return t
}

// after yields the windows that end after t.
func (w Windows[A]) after(c *call.Call, t time.Time) iter.Seq[window[A]] {
	return w.from(c, timeline.Stamp(t.Add(1-w.windowing.Size)))
}

// from yields the windows from a field on.
func (w Windows[A]) from(c *call.Call, first string) iter.Seq[window[A]] {
	windows := call.Open[window[A]](c, w.handle.store)
	return func(yield func(window[A]) bool) {
		for field, stored := range windows.From(first) {
			if !yield(windows.Decode(field, stored)) {
				return
			}
		}
	}
}

func (w Windows[A]) closing(of window[A]) timeline.Deadline {
	a := timeline.Deadline{At: of.Due, Store: w.handle.store.Name, ID: timeline.Stamp(of.Start), Handle: true}
	if w.windowing.Retention > 0 {
		a.Until = of.End.Add(w.windowing.Retention)
	}
	return a
}
