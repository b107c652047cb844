package listener

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
)

// eventTimeOf returns a handler's [plan.Handler.EventTime]. A payload is decoded for
// it alone, since windows close and timers fire between this and the handler.
func eventTimeOf[P any](binder binding.Binder[P], policy topology.Policy) func(*record.Record, time.Time) (*time.Time, error) {
	ask, _ := binding.EventTime(reflect.TypeFor[P]())
	if policy.EventTime == topology.NoEventTime || policy.EventTime == topology.FromPayload && ask == nil {
		return nil
	}
	limit := cmp.Or(policy.MaxAhead, plan.DefaultMaxAhead)
	return func(r *record.Record, now time.Time) (*time.Time, error) {
		// Also for a timestamp: a record that is not valid must not move stream time.
		param, err := binder.Bind(r)
		if err != nil && failure.Of(err).Kind == failure.Unavailable {
			return nil, err
		} else if err != nil {
			return nil, nil
		}
		if policy.EventTime == topology.FromTimestamp {
			return checkEventTime(deadletter.FirstTimestamp(r), "the clock", now, limit)
		}
		if event := ask(reflect.ValueOf(&param).Elem()); event != nil {
			if clock.CheckTimestamp("", r.Timestamp) != nil {
				return checkEventTime(*event, "the clock", now, limit)
			}
			// Unlike the clock, the timestamp gives the same verdict whenever it is read.
			return checkEventTime(*event, "the record's timestamp", r.Timestamp, limit)
		}
		return nil, nil
	}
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

func checkEventTime(event time.Time, name string, reference time.Time, limit time.Duration) (*time.Time, error) {
	if err := cmp.Or(clock.CheckUnit("the event time", event), timeline.Check("the event time", event)); err != nil {
		return nil, err
	}
	if event.After(reference.Add(limit)) {
		return nil, fmt.Errorf("the event time %s is more than %v ahead of %s, and would make its key's next records late; if it is right, raise state.MaxAhead",
			event.Format(time.RFC3339), limit, name)
	}
	return &event, nil
}
