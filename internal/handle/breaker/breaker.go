// Package breaker tells an outage from bad records: it takes several different
// records that fail, with no success in between. One bad record, however often it
// fails, must still reach the dead-letter topic.
//
// It imports only the standard library.
package breaker

import (
	"sync"
	"time"
)

// Breaker is safe for concurrent use.
type Breaker struct {
	threshold int
	pause     time.Duration

	mu sync.Mutex
	// streak names the time since the last success, in which failing records failed.
	streak  Mark
	failing int
	// probe is when the next call may go through, while open.
	probe time.Time
}

// Mark is kept with a record, so that it counts once in a streak.
type Mark uint64

// New returns a breaker that opens when that many records have failed, and then
// lets one call through after each pause.
func New(threshold int, pause time.Duration) *Breaker {
	return &Breaker{threshold: threshold, pause: pause, streak: 1}
}

func (b *Breaker) open() bool { return b.failing >= b.threshold }

// Wait returns 0 if a call may go through, or else when to ask again.
func (b *Breaker) Wait(now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.open() {
		return 0
	}
	if wait := b.probe.Sub(now); wait > 0 {
		// Soon enough to notice that a probe has succeeded.
		return min(wait, time.Second)
	}
	b.probe = now.Add(b.pause)
	return 0
}

// Succeed notes a success, and reports whether that closed the breaker.
func (b *Breaker) Succeed() (closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	closed = b.open()
	b.streak, b.failing = b.streak+1, 0
	return closed
}

// Fail notes a record's failure. If the breaker is open, which it may just have
// become, the record is excused and waits: a little longer than the others, so
// that the next probe is another record. With a nil mark it cannot open it.
func (b *Breaker) Fail(now time.Time, mark *Mark) (wait time.Duration, opened bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.open() && mark != nil && *mark != b.streak {
		*mark = b.streak
		b.failing++
		opened = b.open()
	}
	if opened {
		b.probe = now.Add(b.pause)
	}
	if b.open() {
		wait = b.pause + b.pause/10
	}
	return wait, opened
}
