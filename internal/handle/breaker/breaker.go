// Package breaker tells an outage from bad records: it takes several different
// records that fail, with no success in between. Bad records, however often they
// fail, must still reach the dead-letter topic, and hold up no good ones for long.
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
	// failing counts the records that have failed for the first time since the last success.
	failing int
	// probe is when the next call may go through, while open.
	probe time.Time
}

// Mark is kept with a record. The zero value is that of one which has not failed.
type Mark struct {
	// counted is set once the record has helped to open the breaker. If it fails on after a success,
	// it is itself to blame.
	counted bool
	// excused counts its failures while the breaker was open.
	excused uint8
}

// ranks is how many times a record moves back in the line for a probe.
const ranks = 10

// New returns a breaker that opens when that many records have failed, and then
// lets one call through after each pause.
func New(threshold int, pause time.Duration) *Breaker {
	return &Breaker{threshold: threshold, pause: pause}
}

func (b *Breaker) open() bool { return b.failing >= b.threshold }

// Wait returns 0 if a call may go through, or else when to ask again. The record that has
// failed least is the first to be let through.
func (b *Breaker) Wait(now time.Time, m Mark) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.open() {
		return 0
	}
	rank := time.Duration(m.excused)
	if m.counted {
		rank++
	}
	behind := rank * b.pause / (10 * ranks)
	if wait := b.probe.Add(behind).Sub(now); wait > 0 {
		// Soon enough to notice that a probe has succeeded.
		return min(wait, time.Second)
	}
	b.probe = now.Add(b.pause - behind)
	return 0
}

// Succeed notes a success, and reports whether that closed the breaker.
func (b *Breaker) Succeed() (closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	closed, b.failing = b.open(), 0
	return closed
}

// Fail notes a record's failure. If the breaker is open, which it may just have become, the
// record is excused and waits. Only a record that counts can open it.
func (b *Breaker) Fail(now time.Time, m *Mark, counts bool) (wait time.Duration, opened bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open() {
		m.excused = min(m.excused+1, ranks)
	} else if counts && !m.counted {
		m.counted = true
		if b.failing++; b.open() {
			b.probe, opened = now.Add(b.pause), true
		}
	}
	if b.open() {
		wait = b.pause
	}
	return wait, opened
}
