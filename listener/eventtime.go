package listener

import (
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/binding"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// settleEventTime goes by the payloads if any of them tells its time.
func settleEventTime(d *topology.Declaration) {
	tells := func(r topology.Route) bool {
		return r.Role != topology.DeadLetter && r.Role != topology.Due && binding.EventTime(r.Param) != nil
	}
	if d.Policy.EventTime != topology.NoEventTime && slices.ContainsFunc(d.Routes, tells) {
		d.Policy.EventTime = topology.FromPayload
	}
}

// eventTimeOf returns a handler's [topology.Handler.EventTime]. A payload is decoded for
// it alone, since windows close and timers fire between this and the handler.
func eventTimeOf[P any](binder binding.Binder[P], source topology.EventTime) func(*record.Record) (*time.Time, error) {
	ask := binding.EventTime(reflect.TypeFor[P]())
	if source == topology.NoEventTime || source == topology.FromPayload && ask == nil {
		return nil
	}
	return func(r *record.Record) (*time.Time, error) {
		// Also for a timestamp: a record that is not valid must not move stream time.
		param, err := binder.Bind(r)
		if err != nil || source == topology.FromTimestamp {
			return &r.Timestamp, err
		}
		return ask(reflect.ValueOf(&param).Elem()), nil
	}
}
