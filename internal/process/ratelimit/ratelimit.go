// Package ratelimit gives out evenly spaced places for calls, first come first served.
// Unlike a token bucket it can take back the places of records that have moved to
// another replica, which may reach far ahead.
//
// It imports only the standard library.
package ratelimit

import (
	"sync"
	"time"
)

const (
	// slack is how late a caller may be without lowering the rate.
	slack = 20 * time.Millisecond
	// A place lapses after this long, or else a pause would end in a burst.
	lapse = time.Second
)

// Limiter is safe for concurrent use.
type Limiter struct {
	interval time.Duration

	mu    sync.Mutex
	next  time.Time
	round uint64
}

// Place is kept with a record. The zero value is none.
type Place struct {
	at    time.Time
	round uint64
}

// New returns a limiter for that many calls a second.
func New(perSecond float64) *Limiter {
	return &Limiter{interval: time.Duration(float64(time.Second) / perSecond), round: 1}
}

// Wait returns 0 and uses the place up if the call may go now. Otherwise it has
// given the caller a place, and returns when to ask again.
func (l *Limiter) Wait(now time.Time, p *Place) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.round != l.round || now.Sub(p.at) > lapse {
		if now.Sub(l.next) > slack {
			l.next = now
		}
		*p, l.next = Place{l.next, l.round}, l.next.Add(l.interval)
	}
	if wait := p.at.Sub(now); wait > 0 {
		return wait
	}
	*p = Place{}
	return 0
}

// Forget voids all places. Those who held one get a new one when they ask again.
func (l *Limiter) Forget(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if soon := now.Add(l.interval); l.next.After(soon) {
		l.next, l.round = soon, l.round+1
	}
}
