package state

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Windowing says how event time is cut into windows. They start at multiples of
// Advance since the Unix epoch, and hold their start but not their end.
type Windowing struct {
	Size time.Duration
	// Advance is the distance from one start to the next. Zero is Size, for tumbling
	// windows. Less makes hopping windows, which overlap up to 1,000 deep.
	Advance time.Duration
	// Grace is how long after its end a window stays open, in stream time.
	Grace time.Duration
	// Retention is how long after its end a window can still be read, in stream time.
	// It is at least Grace, or zero to remove each window as it closes.
	Retention time.Duration
	// Idle closes all of a key's windows once it has had no update for that long by the wall
	// clock, or up to an eighth longer. Zero leaves a silent key's last windows open.
	Idle time.Duration
}

const (
	maxOverlap = 1000
	maxSpan    = 10 * 366 * 24 * time.Hour
)

func (w Windowing) advance() time.Duration { return cmp.Or(w.Advance, w.Size) }

func (w Windowing) check() error {
	switch {
	case w.Size < time.Millisecond:
		return fmt.Errorf("a Size of %v is less than 1ms; write it as in 12*time.Second", w.Size)
	case min(w.Advance, w.Grace, w.Retention, w.Idle) < 0 || max(w.Size, w.Grace, w.Retention, w.Idle) > maxSpan:
		return errors.New("its durations must be between 0 and 10 years")
	case w.Advance > w.Size:
		return fmt.Errorf("an Advance of %v would leave gaps between windows of %v", w.Advance, w.Size)
	case (w.Size-1)/w.advance() >= maxOverlap:
		return fmt.Errorf("windows of %v every %v would put each record in more than %d", w.Size, w.Advance, maxOverlap)
	case w.Retention != 0 && w.Retention < w.Grace:
		return fmt.Errorf("a Retention of %v ends before the Grace of %v", w.Retention, w.Grace)
	}
	return nil
}

// starts yields those of the windows that hold t, latest first.
func (w Windowing) starts(t time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		step := w.advance()
		// Twice, for times before 1970.
		start := t.Add(-((time.Duration(t.UnixNano())%step + step) % step))
		for start.Add(w.Size).After(t) && yield(start) {
			start = start.Add(-step)
		}
	}
}
