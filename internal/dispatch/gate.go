package dispatch

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/deadletter"
	"github.com/headwater/headwater/internal/topology"
)

// gate returns how long a record must wait before its handler is called. It waits
// in its lane, so it holds no worker and does not delay a hand-over.
func (d *Dispatcher) gate(t *Task, h *topology.Handler) time.Duration {
	if wait := d.untilDue(t); wait > 0 {
		return wait
	}
	if h.Limiter != nil && !t.reserved {
		// Places are given out only a second ahead: those of records that move to
		// another replica are wasted.
		now := d.Clock.Now()
		if h.Limiter.TokensAt(now) < -float64(h.Limiter.Limit()) {
			return time.Second / 2
		}
		t.reserved = true
		if wait := h.Limiter.ReserveN(now, 1).DelayFrom(now); wait > 0 {
			return wait
		}
	}
	// A place kept through an outage would end it with a burst.
	t.reserved = false
	if h.Breaker != nil {
		return h.Breaker.Wait(d.Clock.Now())
	}
	return 0
}

// untilDue never gives more than the longest delay, whatever the writer's clock said.
func (d *Dispatcher) untilDue(t *Task) time.Duration {
	if d.Listener.RetrySuffix == "" || t.due {
		return 0
	}
	t.due = true
	return min(deadletter.Due(t.Record).Sub(d.Clock.Now()), slices.Max(d.Listener.RetryDelays))
}
