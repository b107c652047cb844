package call

import (
	"sync"
	"sync/atomic"
)

// Workers are those that run the calls.
type Workers interface {
	// Replace has another take the place of the calling one, which is about to wait. The result
	// ends that, and may be called from any goroutine, once.
	Replace() (back func())
}

// acknowledgement is a handler's result that comes after it has returned.
type acknowledgement struct {
	result chan error
	given  atomic.Bool
	// back is set while the call waits.
	back atomic.Pointer[func()]
}

// AckLater has the call wait for the result's first call.
func (c *Call) AckLater() func(error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return func(error) {}
	}
	held := c.holding()
	if held.ack == nil {
		held.ack = &acknowledgement{result: make(chan error, 1)}
		c.acksLater.Store(true)
	}
	a := held.ack
	return func(err error) {
		if !a.given.Swap(true) {
			a.result <- err
			// From here on the call counts as running, though its goroutine has yet to wake.
			if back := a.back.Load(); back != nil {
				(*back)()
			}
		}
	}
}

// Pause has another worker take the place of the call's, which is about to wait. The result ends that, and may be called again.
func (c *Call) Pause() (resume func()) {
	if c.scope.Workers == nil {
		return func() {}
	}
	return sync.OnceFunc(c.scope.Workers.Replace())
}

// awaitAck follows a handler that has called AckLater and returned nil.
func (c *Call) awaitAck() error {
	c.mu.Lock()
	a := c.held.ack
	c.mu.Unlock()
	if !a.given.Load() {
		back := c.Pause()
		a.back.Store(&back)
		defer back()
	}
	select {
	case err := <-a.result:
		return err
	case <-c.Done():
		return c.Err()
	}
}
