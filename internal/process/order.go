package process

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Time gives records that have just been fetched the times by which they are ordered. One that has none, or one that
// must not be used, is left for its turn to deal with. The error is an outage of their format.
func (d *Dispatcher) Time(records []*record.Record) error {
	t := d.Listener.Time
	if t == nil || t.Step {
		return nil
	}
	now := d.Clock.Now()
	for _, r := range records {
		if t.Arrival || !t.FromPayload {
			if stamp := deadletter.FirstTimestamp(r); clock.CheckTimestamp("", stamp) == nil && stamp.Sub(now) <= t.MaxAhead {
				r.Time = record.TimeOf(stamp)
			}
			continue
		}
		h, err := d.Listener.Route(r)
		if err != nil && failure.Of(err).Kind == failure.Unavailable {
			return err
		} else if h == nil {
			continue
		}
		if event, failed := d.eventTime(h, r, now); failed != nil && failed.Kind == failure.Unavailable {
			return failed
		} else if failed == nil {
			r.Time = event.Time
		}
	}
	return nil
}

// outOfOrder dead-letters a record that cannot take its place in time order.
func (d *Dispatcher) outOfOrder(ctx context.Context, t *Task) (_ Result, is bool) {
	switch e, l := t.Entry, d.Listener; {
	case e.Late > 0:
		d.Metrics.Late.Inc()
		return d.giveUp(ctx, t, failure.New(failure.Late, fmt.Errorf("the record is late by %v: its time is %s, and the watermark had reached %s%s",
			e.Late, e.Time.UTC().Format(time.RFC3339Nano), e.Time.UTC().Add(e.Late).Format(time.RFC3339Nano), remedy(l.Time)))), true
	case l.IsStep() && e.Event == 0 && !e.Replay:
		return d.giveUp(ctx, t, failure.New(failure.Unroutable, errors.New("the record has no "+order.Header+" header; only the listeners that feed a step may write to its topic"))), true
	}
	return Result{}, false
}

func remedy(t *plan.TimeOrder) string {
	switch {
	case t.Step:
		return ""
	case t.Clock:
		return fmt.Sprintf("; listener.Lateness allows %v, and for a backfill there is listener.OutOfOrder", t.Lateness)
	}
	return fmt.Sprintf("; listener.OutOfOrder allows %v", t.Lateness)
}
