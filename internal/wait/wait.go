// Package wait has the ways in which a listener's goroutines wake and wait for each other. Each wait has a context.
package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// Signal wakes one goroutine, now or when it next waits. It has room for one.
type Signal chan struct{}

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Broadcast wakes all goroutines that wait for a change. It costs one read while there is none.
type Broadcast struct{ waiting atomic.Pointer[chan struct{}] }

// Send follows a change.
func (b *Broadcast) Send() {
	if b.waiting.Load() != nil {
		if waiting := b.waiting.Swap(nil); waiting != nil {
			close(*waiting)
		}
	}
}

// Next closes with the next Send.
func (b *Broadcast) Next() <-chan struct{} {
	for {
		if waiting := b.waiting.Load(); waiting != nil {
			return *waiting
		}
		b.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// Await reports whether done has come to hold before ctx ended and the time was up.
func (b *Broadcast) Await(ctx context.Context, within time.Duration, done func() bool) bool {
	timer := time.NewTimer(within)
	defer timer.Stop()
	for changed := b.Next(); !done(); changed = b.Next() {
		select {
		case <-changed:
		case <-timer.C:
			return done()
		case <-ctx.Done():
			return done()
		}
	}
	return true
}

// Interrupt ends the context that one goroutine waits with.
type Interrupt struct {
	cancel atomic.Pointer[context.CancelFunc]
}

// Send ends the context that Next last returned.
func (i *Interrupt) Send() {
	if cancel := i.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}

// Next returns a context that ends with the next Send, or after that long.
func (i *Interrupt) Next(ctx context.Context, within time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(ctx, within)
	i.cancel.Store(&cancel)
	return ctx
}

// Semaphore is a lock that can be waited for with a context. As many can hold it as it has room for.
type Semaphore chan struct{}

// Acquire reports whether it has got the lock before ctx ended.
func (s Semaphore) Acquire(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Release follows an Acquire that has succeeded.
func (s Semaphore) Release() { <-s }

// Watchdog knows when a goroutine has promised to report again.
type Watchdog struct{ due atomic.Pointer[time.Time] }

// Expect makes that promise.
func (w *Watchdog) Expect(within time.Duration) { w.due.Store(new(time.Now().Add(within))) }

// Excuse is for a wait that lasts as long as an outage does.
func (w *Watchdog) Excuse() { w.due.Store(nil) }

// Overdue reports whether the promise is broken.
func (w *Watchdog) Overdue() bool {
	due := w.due.Load()
	return due != nil && time.Now().After(*due)
}
