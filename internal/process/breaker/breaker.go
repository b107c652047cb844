// Package breaker tells an outage from bad records, by how a handler fares with other records.
// Several that fail with no success in between are an outage. One that fails on while another
// succeeds is itself to blame, and must hold up no good ones.
//
// It imports only the standard library.
package breaker

import (
	"sync"
	"sync/atomic"
	"time"
)

// Patience is how long a handler may fail with no news from any other record, before one record is
// given up to see how the next one fares.
const Patience = 15 * time.Minute

// Breaker is safe for concurrent use. A parameter now is by the app's clock. A parameter began is
// when a call did, by the real one, which keeps the order of calls while a test's stands still.
type Breaker struct {
	threshold int
	pause     time.Duration
	// retriesOnly lets every record have its first attempt, even while open.
	retriesOnly bool
	// watching is set while a success would be news.
	watching atomic.Bool

	mu sync.Mutex
	// failing counts the records that have failed for the first time since the last success. The first
	// of them began at failingSince, and the latest of all at lastSuspect.
	failing                   int
	failingSince, lastSuspect time.Time
	// successes counts those that were news, of which the latest began at lastSuccess.
	successes   uint32
	lastSuccess time.Time
	// probe is when the next call may go through, while open.
	probe time.Time
	// quietSince is when a record last failed for the first time, or was given up for lack of news.
	quietSince time.Time
}

// Failures is kept with a record. The zero value is that of one which has not failed.
type Failures struct {
	// since is when its first failed call began, and successes the breaker's count at the end of that.
	since     *time.Time
	successes uint32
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

// Default returns the breaker of a handler that declares none. It holds back only retries, so a run
// of bad records delays no good one.
func Default() *Breaker { return &Breaker{threshold: 5, pause: time.Second, retriesOnly: true} }

func (b *Breaker) open() bool { return b.failing >= b.threshold }

// Wait returns 0 if a call may go through, or else when to ask again. The record that has
// failed least is the first to be let through.
func (b *Breaker) Wait(now time.Time, m *Failures) time.Duration {
	if b.retriesOnly && m.since == nil {
		return 0
	}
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
		// Soon enough to notice that a probe has succeeded, but with about a thousand asking in a second.
		return max(min(wait, time.Second), min(time.Duration(b.failing/1000), 10)*time.Second)
	}
	b.probe = now.Add(b.pause - behind)
	return 0
}

// Watching reports whether [Breaker.Wait] and [Breaker.Succeed] need to be called. It takes no lock.
func (b *Breaker) Watching() bool { return b != nil && b.watching.Load() }

// Succeed notes a success, and reports whether that closed the breaker. A call that was under way
// before the failures began says nothing about them.
func (b *Breaker) Succeed(began time.Time) (closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.successes++; began.After(b.lastSuccess) {
		b.lastSuccess = began
	}
	if !began.Before(b.failingSince) {
		closed, b.failing = b.open(), 0
	}
	b.watching.Store(b.failing > 0 || began.Before(b.lastSuspect))
	return closed
}

// Fail notes a failed call, by its first record, and reports whether that opened the breaker. Only a
// record that counts can open it.
func (b *Breaker) Fail(now, began time.Time, m *Failures, counts bool) (opened bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open() {
		if m.excused == 0 && !m.counted {
			b.failing++
			// A run of bad records, all of which are tried, must not open it again five at a time.
			m.counted = b.retriesOnly
		}
		m.excused = min(m.excused+1, ranks)
	} else if counts && !m.counted {
		if m.counted = true; b.failing == 0 {
			b.failingSince = began
		}
		if b.failing++; b.open() {
			b.probe, opened = now.Add(b.pause), true
		}
		b.watching.Store(true)
	}
	return opened
}

// Verdict is whose fault a failure is.
type Verdict int

const (
	// Own is the record's: the handler has succeeded for another since this one first failed.
	Own Verdict = iota
	// Unknown is one about which no other record has said anything yet.
	Unknown
	// Outage is one while the breaker is open.
	Outage
	// Overdue is one after a whole [Patience] with no news. Only one record in that time gets it.
	Overdue
)

// Judge follows [Breaker.Fail], for each record of the call. The pause is what an open breaker adds
// to the record's own.
func (b *Breaker) Judge(now, began time.Time, m *Failures) (_ Verdict, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.since == nil {
		if m.since, m.successes, b.quietSince = &began, b.successes, now; began.After(b.lastSuspect) {
			b.lastSuspect = began
		}
		b.watching.Store(true)
	}
	switch {
	case b.open() && !b.retriesOnly:
		return Outage, b.pause
	case !b.open() && b.successes != m.successes && !b.lastSuccess.Before(*m.since):
		return Own, 0
	case now.Sub(b.quietSince) >= Patience:
		b.quietSince = now
		return Overdue, 0
	case b.open():
		return Outage, 0
	}
	return Unknown, 0
}
