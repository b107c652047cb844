package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
)

// eventTimeOf returns a handler's [plan.Handler.EventTime]. It decodes the payload ahead of
// the handler, since windows close and timers fire between the two.
func eventTimeOf[P any](binder binding.Binder[P], policy topology.Policy) func(*record.Record, time.Time) (plan.Event, error) {
	ask, _ := binding.EventTime(reflect.TypeFor[P]())
	if policy.EventTime == topology.NoEventTime || policy.EventTime == topology.FromPayload && ask == nil {
		return nil
	}
	limit := cmp.Or(policy.MaxAhead, plan.DefaultMaxAhead)
	return func(r *record.Record, now time.Time) (e plan.Event, _ error) {
		// Also for a timestamp: a record that is not valid must not move stream time.
		param, err := binder.Decode(r)
		if err != nil && failure.Of(err).Kind == failure.Unavailable {
			return e, err
		} else if err != nil {
			return e, nil
		}
		if e.Param = param; policy.EventTime == topology.FromTimestamp {
			e.Time, err = checkEventTime(deadletter.FirstTimestamp(r), "the clock", now, limit)
		} else if event := ask(reflect.ValueOf(param).Elem()); event != nil && clock.CheckTimestamp("", r.Timestamp) != nil {
			e.Time, err = checkEventTime(*event, "the clock", now, limit)
		} else if event != nil {
			// Unlike the clock, the timestamp gives the same verdict whenever it is read.
			e.Time, err = checkEventTime(*event, "the record's timestamp", r.Timestamp, limit)
		}
		return e, err
	}
}

// decodedAhead returns the parameter that [eventTimeOf] has left for the call, or nil.
func decodedAhead[P any](ctx context.Context) (param *P) {
	if c := call.From(ctx); c != nil && c.Times != nil {
		param, _ = c.Times.Decoded.(*P)
		c.Times.Decoded = nil
	}
	return param
}

// plainTimeOf returns a handler's [plan.Handler.PlainTime].
func plainTimeOf[P any](binder binding.Binder[P], policy topology.Policy) func(*record.Record) time.Time {
	if !policy.PayloadTime {
		return deadletter.OriginalTimestamp
	}
	ask, _ := binding.EventTime(reflect.TypeFor[P]())
	return func(r *record.Record) (event time.Time) {
		if param, err := binder.Bind(r); err == nil && ask != nil {
			event = *cmp.Or(ask(reflect.ValueOf(&param).Elem()), &event)
		}
		return event
	}
}

func checkEventTime(event time.Time, name string, reference time.Time, limit time.Duration) (record.Time, error) {
	if event.IsZero() {
		return 0, errors.New("the event time is the zero time.Time, so it was probably never set; check that the record has that field, and that its name matches the struct's tag")
	} else if err := cmp.Or(clock.CheckUnit("the event time", event), timeline.Check("the event time", event)); err != nil {
		return 0, err
	}
	if event.After(reference.Add(limit)) {
		return 0, fmt.Errorf("the event time %s is more than %v ahead of %s, and would make its key's next records late; if it is right, raise state.MaxAhead",
			event.Format(time.RFC3339), limit, name)
	}
	return record.TimeOf(event), nil
}
