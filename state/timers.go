package state

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// Clock is what timers go by.
type Clock int

const (
	// StreamClock is the key's [StreamTime]. A timer fires just before the first record of
	// its key whose event time has reached it, so a backlog gives the same results.
	StreamClock Clock = iota + 1
	// WallClock is [listener.Now]. A timer fires at its time, whether or not records come, but
	// never before a record of its key that was written before then. So after an outage it
	// takes its place in the backlog. In time order, it fires as the watermark passes its time.
	WallClock
)

// KeepTimers declares timers that carry a T, and lets the listener's constructor take a
// [Timers] of T. They need an [OnTimer]. The name identifies the data in Kafka: keep it,
// unless you change the clock.
//
// A [WallClock] timer that is due waits until the replica has read its partitions to their ends. So
// it waits while Kafka cannot be reached, and for a transaction that is open in one of the
// listener's topics. A [StreamClock] timer that sets itself again fires once for each period of a
// gap in the data.
func KeepTimers[T any](name string, clock Clock) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := &plan.Store{Name: name, Due: reflect.TypeFor[Timer[T]](), Wall: clock == WallClock}
		declare[timer[T], T](d, store, nil, func(h handle) Timers[T] { return Timers[T]{h, clock == WallClock} })
		if clock == StreamClock {
			d.Policy.EventTime = topology.FromTimestamp
		} else if clock != WallClock {
			d.Errorf("timers %q: the clock must be state.StreamClock or state.WallClock", name)
		}
	})
}

// OnTimer calls a method once for each timer of T that comes due, in the order in which
// they do and then of their ids. The timer is gone by then, and the method may set it again. It is a
// handler like any other: it can emit and use the key's state, and it is retried and at
// last dead-lettered.
//
// Filters do not apply to it, nor to [OnClose]. Middleware sees a record with the key, the offset
// -1, the header headwater-state and the stored timer or window as its value. That is also its dead
// letter, which a replay brings to the same method. A method of listener.OnDeadLetter gets such
// letters only as a listener.Record.
func OnTimer[S, T any](method func(S, context.Context, Timer[T]) error, options ...listener.HandlerOption) listener.Option {
	return onDue(method, options, func(c *call.Call, t timer[T]) Timer[T] {
		if c.Times.At = t.At; !t.Wall {
			c.Times.Event = t.At
		}
		return t.view(string(c.Record.Key))
	})
}

// Timer is one timer of one key.
type Timer[T any] struct {
	Key   string    `json:"key"`
	ID    string    `json:"id"`
	At    time.Time `json:"at"`
	Value T         `json:"value"`
}

// timer is a Timer as stored, under its id.
type timer[T any] struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Due is At or, if stream time had passed that, the stream time when it was set.
	Due   time.Time `json:"due"`
	Wall  bool      `json:"wall,omitempty"`
	Value T         `json:"value"`
}

func (t timer[T]) view(key string) Timer[T] { return Timer[T]{key, t.ID, t.At, t.Value} }

// Timers is any number of timers for each record key, told apart by an id.
type Timers[T any] struct {
	handle handle
	wall   bool
}

// Set adds a timer for the current key, or replaces the one with that id. A time that has
// passed fires after the handler has returned. A timer that sets itself again must choose a
// later time.
func (t Timers[T]) Set(ctx context.Context, id string, at time.Time, value T) error {
	c := current(ctx)
	timers := call.Open[timer[T]](c, t.handle.store)
	if err := timeline.Check("the timer's time", at); err != nil {
		return c.Refuse(err)
	} else if !utf8.ValidString(id) {
		return c.Refuse(fmt.Errorf("timer id %.100q is not UTF-8", id))
	} else if m := c.Times; m.Store == t.handle.store.Name && m.ID == id && !at.After(m.At) {
		return c.Refuse(fmt.Errorf("timer %.100q of %s sets itself again for no later a time, and would fire without end", id, m.Store))
	}
	// In time order, the watermark stands for both clocks.
	if t.wall = t.wall && !c.Listener().InTimeOrder(); t.wall {
		at = timeline.Resume(c, timeline.Deadline{At: at, Store: t.handle.store.Name, ID: id})
	}
	set := timer[T]{ID: id, At: at.UTC(), Due: at.UTC(), Wall: t.wall, Value: value}
	if now := timeline.Now(c); !t.wall && now.After(at) {
		set.Due = now
	}
	old, exists := timers.Get(id)
	if err := timers.Put(id, set); err != nil {
		return err
	} else if exists {
		return timeline.Move(c, t.firing(old), t.firing(set))
	}
	return timeline.Schedule(c, t.firing(set))
}

// Get returns the current key's timer with that id, and whether it is set.
func (t Timers[T]) Get(ctx context.Context, id string) (Timer[T], bool) {
	c := current(ctx)
	if found, ok := call.Open[timer[T]](c, t.handle.store).Get(id); ok {
		return found.view(string(c.Record.Key)), true
	}
	return Timer[T]{}, false
}

// Cancel removes the current key's timer with that id, if it is set.
func (t Timers[T]) Cancel(ctx context.Context, id string) error {
	c := current(ctx)
	timers := call.Open[timer[T]](c, t.handle.store)
	if old, exists := timers.Get(id); exists {
		return errors.Join(timers.Delete(id), timeline.Cancel(c, t.firing(old)))
	}
	return nil
}

func (t Timers[T]) firing(of timer[T]) timeline.Deadline {
	return timeline.Deadline{Wall: of.Wall, At: of.Due, Store: t.handle.store.Name, ID: of.ID, Handle: true}
}
