package process

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/deadletter"
)

// gate returns how long a record must wait before its handler is called. It waits
// in its lane, so it holds no worker and does not delay a hand-over.
func (d *Dispatcher) gate(t *Task, h *plan.Handler) time.Duration {
	if wait := d.untilDue(t); wait > 0 {
		return wait
	}
	if database := d.Listener.Inbox; database != nil && database.Down() {
		return outagePoll
	}
	if h.Limiter != nil {
		if wait := h.Limiter.Wait(d.Clock.Now(), &t.place); wait > 0 {
			return wait
		}
	}
	if h.Breaker.Watching() {
		return h.Breaker.Wait(d.Clock.Now(), &t.judged)
	}
	return 0
}

// untilDue never gives more than the longest delay, whatever the writer's clock said.
func (d *Dispatcher) untilDue(t *Task) time.Duration {
	if !d.Listener.ReadsRetries() {
		return 0
	}
	now := d.Clock.Now()
	if t.due.IsZero() {
		t.due = now.Add(min(deadletter.Due(t.Record).Sub(now), slices.Max(d.Listener.RetryDelays)))
	}
	return t.due.Sub(now)
}

// ForgetPlaces follows the loss of a partition, whose records may hold places under
// a rate limit.
func (d *Dispatcher) ForgetPlaces() {
	for _, h := range d.Listener.Router.Handlers {
		if h.Limiter != nil {
			h.Limiter.Forget(d.Clock.Now())
		}
	}
}
