package compile

import (
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

// settleEventTime goes by the payloads if any of them tells its time.
func settleEventTime(d *topology.Declaration) {
	if d.Time != nil && !d.Time.Arrival {
		d.Policy.EventTime = topology.FromTimestamp
	}
	for _, route := range d.Routes {
		if route.Role == topology.DeadLetter || route.Role == topology.Due {
			continue
		}
		if ask, err := binding.EventTime(route.Param); err != nil && d.Policy.EventTime != topology.NoEventTime {
			d.Errorf("handler %s: %w", route.Name, err)
		} else if ask != nil {
			d.Policy.PayloadTime = true
		}
	}
	if d.Policy.PayloadTime && d.Policy.EventTime != topology.NoEventTime {
		d.Policy.EventTime = topology.FromPayload
	}
}

// skipWindowsAndTimers keeps their dead letters from a handler that would take one for a
// payload with no fields set.
func skipWindowsAndTimers(h *plan.Handler, route topology.Route) {
	if payload := binding.PartsOf(route.Param).Payload; payload != nil && payload != reflect.TypeFor[[]byte]() {
		h.Filters = slices.Concat(h.Filters, []func(*record.Record) bool{func(r *record.Record) bool { return r.Header(deadletter.StateHeader) == nil }})
	}
}
