package partition

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
)

// A timer on the wall clock must not overtake a record that was written before it was due, such
// as the payment that would cancel it. The watermark is a time before which all records are known to
// be in their lanes. It moves when an input has admitted an end of its log that was taken then.

// progress is how far an input has come by the wall clock.
type progress struct {
	// reached is the input's watermark.
	reached time.Time
	// pendingAt, unless zero, is the next: the time at which the log ended at pendingEnd.
	pendingAt  time.Time
	pendingEnd int64
}

// End notes the end of the log, which was asked for at that time. The partition must be running.
func (in *Input) End(offset int64, at time.Time) {
	// An input that always lags would never reach an end that kept moving.
	if in.end = offset; in.pendingAt.IsZero() || offset < in.pendingEnd {
		in.pendingEnd, in.pendingAt = offset, at
	}
	in.of.admit()
}

func (in *Input) passPendingEnd() {
	if !in.pendingAt.IsZero() && in.admitted() >= in.pendingEnd {
		in.reached, in.pendingAt = in.pendingAt, time.Time{}
	}
}

func (p *Partition) watermark() time.Time {
	if t := p.ordered; t != nil {
		if t.resuming || slices.ContainsFunc(p.inputs, func(in *Input) bool { return len(in.listed) > 0 }) || t.cursor.Time <= order.Start.Time {
			return timeline.AtOnce
		}
		return t.cursor.Time.UTC()
	}
	watermark := p.inputs[0].reached
	for _, in := range p.inputs[1:] {
		watermark = earlier(watermark, in.reached)
	}
	return watermark
}

// WantsEnds reports whether an alarm is due, or a record of a join is next, that only a newer [Input.End] can let go on.
func (p *Partition) WantsEnds() bool {
	if p.alarms == nil || p.phase != Running || p.ordered != nil {
		return false
	} else if p.mindsTime && slices.ContainsFunc(p.inputs, (*Input).unvouched) {
		return true
	}
	_, due := p.alarms.next()
	for _, in := range p.inputs {
		if in.pendingAt.IsZero() && due.After(in.reached) && !due.After(p.ticked) {
			return true
		}
	}
	return false
}

// watermarkOf is the time up to which a key's timers fire before its record, which has just entered
// or been read again. A log's later records were written after a timestamp in it.
func (in *Input) watermarkOf(r *record.Record, reread bool) time.Time {
	p := in.of
	watermark := earlier(r.Timestamp, p.now)
	if !reread {
		watermark = later(watermark, in.reached)
	}
	for _, other := range p.inputs {
		if other != in {
			watermark = earlier(watermark, later(other.head(), other.reached))
		}
	}
	return watermark
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
