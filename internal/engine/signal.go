package engine

import (
	"context"
	"sync/atomic"
	"time"
)

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// broadcast wakes all goroutines that wait for a change. It costs one read while there is none.
type broadcast struct{ waiting atomic.Pointer[chan struct{}] }

func (b *broadcast) send() {
	if b.waiting.Load() != nil {
		if waiting := b.waiting.Swap(nil); waiting != nil {
			close(*waiting)
		}
	}
}

// next closes with the next send.
func (b *broadcast) next() <-chan struct{} {
	for {
		if waiting := b.waiting.Load(); waiting != nil {
			return *waiting
		}
		b.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// await reports whether done has come to hold before ctx ended and the time was up.
func (b *broadcast) await(ctx context.Context, within time.Duration, done func() bool) bool {
	timer := time.NewTimer(within)
	defer timer.Stop()
	for changed := b.next(); !done(); changed = b.next() {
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

// interrupt ends the context that one goroutine waits with.
type interrupt struct {
	cancel atomic.Pointer[context.CancelFunc]
}

func (i *interrupt) send() {
	if cancel := i.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}

// next returns a context that ends with the next send, or after that long.
func (i *interrupt) next(ctx context.Context, within time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(ctx, within)
	i.cancel.Store(&cancel)
	return ctx
}

// semaphore is a lock that can be waited for with a context.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s semaphore) release() { <-s }

// watchdog knows when a goroutine has promised to report again.
type watchdog struct{ due atomic.Pointer[time.Time] }

func (w *watchdog) expect(within time.Duration) { w.due.Store(new(time.Now().Add(within))) }

// excuse is for a wait that lasts as long as an outage does.
func (w *watchdog) excuse() { w.due.Store(nil) }

func (w *watchdog) overdue() bool {
	due := w.due.Load()
	return due != nil && time.Now().After(*due)
}
