package clock

import (
	"context"
	"iter"
	"time"
)

// Backoff is a wait that starts at First and doubles up to Max.
type Backoff struct{ First, Max time.Duration }

// After returns the wait that follows last, which is 0 before the first.
func (b Backoff) After(last time.Duration) time.Duration { return min(max(2*last, b.First), b.Max) }

// Tries yields at once and then after each wait, by the system's clock, until ctx ends. It counts from 0.
func (b Backoff) Tries(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		for try, wait := 0, time.Duration(0); ctx.Err() == nil && yield(try); try++ {
			wait = b.After(wait)
			Sleep(ctx, wait)
		}
	}
}

// Every yields at once and then after each pause of d, until ctx ends.
func Every(ctx context.Context, d time.Duration) iter.Seq[int] { return Backoff{d, d}.Tries(ctx) }
