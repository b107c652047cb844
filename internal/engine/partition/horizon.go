package partition

import (
	"time"

	"github.com/headwater/headwater/internal/record"
)

// A timer on the wall clock must not overtake a record that was written before it was due, such
// as the payment that would cancel it. The horizon is a time before which all records are known to
// be in their lanes. It moves when an input has admitted an end of its log that was taken then.

// progress is how far an input has come by the wall clock.
type progress struct {
	// reached is the input's horizon.
	reached time.Time
	// markAt, unless zero, is the next: the time at which the log ended at mark.
	markAt time.Time
	mark   int64
}

// End notes the end of the log, which was asked for at that time. The partition must be running.
func (in *Input) End(offset int64, at time.Time) {
	// An input that always lags would never reach a mark that kept moving.
	if in.end = offset; in.markAt.IsZero() || offset < in.mark {
		in.mark, in.markAt = offset, at
	}
	in.of.admit()
}

func (in *Input) passMark() {
	if !in.markAt.IsZero() && in.admitted() >= in.mark {
		in.reached, in.markAt = in.markAt, time.Time{}
	}
}

func (p *Partition) horizon() time.Time {
	horizon := p.inputs[0].reached
	for _, in := range p.inputs[1:] {
		horizon = earlier(horizon, in.reached)
	}
	return horizon
}

// WantsEnds reports whether an alarm is due that only a newer [Input.End] can let ring.
func (p *Partition) WantsEnds() bool {
	if p.alarms == nil || p.phase != Running {
		return false
	}
	_, due := p.alarms.next()
	for _, in := range p.inputs {
		if in.markAt.IsZero() && due.After(in.reached) && !due.After(p.ticked) {
			return true
		}
	}
	return false
}

// horizonOf is the time up to which a key's timers fire before its record, which has just entered
// or been read again. A log's later records were written after a timestamp in it.
func (in *Input) horizonOf(r *record.Record, reread bool) time.Time {
	p := in.of
	horizon := earlier(r.Timestamp, p.now)
	if len(p.inputs) > 1 && p.hasParked() && p.isParked(hashOf(r.Key)) {
		// Its topics are read again one by one.
		return time.Time{}
	} else if reread {
		return horizon
	}
	horizon = later(horizon, in.reached)
	for _, other := range p.inputs {
		if other != in {
			horizon = earlier(horizon, later(other.head(), other.reached))
		}
	}
	return horizon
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
