package state

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/listener"
)

// EventTime is when the current record happened, in UTC. If the payload of any of the
// listener's handlers has a method
//
//	EventTime() time.Time
//
// that is the source, and records without the method have none. Otherwise it is the
// record's timestamp. For a closing window it is its Start, and for a stream timer its At.
// In a step it is the time that the record has brought along.
//
// It is zero where there is none, as for a batch outside [InTime] or a wall-clock timer.
//
// Records without an event time, tombstones among them, move no time and cannot update a window. To
// use the timestamp for one, put the method on a tagged struct.
//
// Before a record is handled, all that comes due up to its time happens. That stands even if its
// handler fails, so check a time in the payload's Validate: a record that is filtered, undecodable
// or invalid moves nothing. Times must lie in the years 1700 to 2199, and one that was counted in
// the wrong unit is dead-lettered with the likely unit. Where the payload has the time, such a
// timestamp is ignored, and the clock takes its place for [MaxAhead]. A replayed dead letter keeps
// its time.
func EventTime(ctx context.Context) time.Time {
	c := current(ctx)
	if c.Times != nil && (!c.Times.Event.IsZero() || c.Listener().InTimeOrder()) {
		return c.Times.Event
	}
	r := c.Record
	if c.Batch != nil {
		r = c.Batch.Current
	}
	if r != nil && r.Offset != record.NoOffset && r.Header(deadletter.StateHeader) == nil {
		if h, _ := c.Listener().Route(r); h != nil && h.PlainTime != nil {
			return h.PlainTime(r).UTC()
		}
	}
	return time.Time{}
}

// StreamTime is the latest [EventTime] among the records that the current key has had,
// this one included. It stands still while the key has no records. When it jumps,
// it stops at each window that closes and each timer that fires on the way. In time order it is
// the time that the key's partition has reached.
func StreamTime(ctx context.Context) time.Time {
	if c := current(ctx); c.Times != nil {
		return timeline.Now(c)
	}
	return time.Time{}
}

// MaxAhead sets how far an event time may lie ahead of its record's timestamp, or a timestamp
// ahead of the clock, in place of 24 hours. A record beyond that is dead-lettered, since it
// would close its key's windows and make the following records late.
func MaxAhead(d time.Duration) listener.Option {
	return topology.Option(func(declared *topology.Declaration) {
		if declared.Policy.MaxAhead = d; d <= 0 {
			declared.Errorf("state.MaxAhead(%v): it must be positive", d)
		}
	})
}

// ForgetTime removes the current key's stream time, windows and timers, without calling
// their handlers. Values and maps stay. That happens before the key's next record, which
// starts afresh however old it is, and after the windows that [Windows.CloseThrough] has
// closed have been handled. Use it when a key is done with.
func ForgetTime(ctx context.Context) error {
	if c := current(ctx); c.Times != nil && c.Listener().Timed() {
		return timeline.Forget(c)
	}
	return nil
}

// onDue declares a method for the windows or timers P, which open makes from their entries E.
func onDue[S, E, P any](method func(S, context.Context, P) error, options []listener.HandlerOption, open func(*call.Call, E) P) listener.Option {
	var own topology.Declaration
	for _, option := range options {
		option.Declare(&own)
	}
	bind := func(v reflect.Value) *plan.Handler {
		service, _ := reflect.TypeAssert[S](v)
		return &plan.Handler{Handle: func(ctx context.Context, r *record.Record) error {
			c := current(ctx)
			i := slices.IndexFunc(c.Listener().Stores, func(s *plan.Store) bool { return s.Due == reflect.TypeFor[P]() })
			entries := call.Open[E](c, c.Listener().Stores[i])
			if decoded, kept := c.Times.Decoded.(*plan.Decoded[E]); kept {
				return method(service, ctx, open(c, entries.Decode(c.Times.ID, store.Value{Data: r.Value, Decoded: decoded})))
			}
			entry, _, err := entries.Codec.Unmarshal(r.Value)
			if err != nil {
				entries.Misfit(err)
			}
			return method(service, ctx, open(c, entry))
		}}
	}
	return topology.Option(func(d *topology.Declaration) {
		route := topology.Route{Method: topology.MethodOf[S](d, reflect.ValueOf(method)), Role: topology.Due, Param: reflect.TypeFor[P](), Policy: own.Policy}
		route.Compile = func(*topology.Environment, topology.Policy) (func(reflect.Value) *plan.Handler, error) {
			return bind, nil
		}
		if len(own.Policy.Filters) > 0 || own.Policy.Formats.Key != nil || own.Policy.Formats.Value != nil {
			d.Errorf("handler %s takes no records, so filters and formats do not apply to it", route.Name)
		}
		d.Routes = append(d.Routes, route)
	})
}
