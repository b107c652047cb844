package process

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// mayFollow reports whether a record can be in one batch with those before it. It cannot if
// a window or timer comes due first, or if its event time is refused.
func (d *Worker) mayFollow(ctx context.Context, t *Task, h *plan.Handler, state *store.Cells) bool {
	if d.learnEventTime(t, h) != nil {
		return false
	} else if !d.deadlines {
		return true
	}
	found, stopped := d.firstDue(ctx, t, state)
	return !found && stopped == nil
}

// eventsOf has the times of those records that have one.
func eventsOf(batch []*Task) map[*record.Record]time.Time {
	events := map[*record.Record]time.Time{}
	for _, t := range batch {
		if t.known, t.decoded = t.event != 0, nil; t.known {
			events[t.Record] = t.event.UTC()
		}
	}
	return events
}

func entriesOf(batch []*Task) (entries []*order.Entry) {
	for _, t := range batch {
		if t.Entry != nil {
			entries = append(entries, t.Entry)
		}
	}
	return entries
}

// passEvents moves the key's stream time past those of a batch's records that have not failed.
func passEvents(c *call.Call, records []*record.Record, errs []error) error {
	var latest time.Time
	for i, r := range records {
		if event := c.Batch.Events[r]; errs[i] == nil && event.After(latest) {
			latest = event
		}
	}
	return timeline.Advance(c, latest)
}
