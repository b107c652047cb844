package clock

import (
	"sync"
	"time"
)

// Fake is a clock that moves only when told to.
type Fake struct {
	mu     sync.Mutex
	now    time.Time
	timers Queue[*func()]
}

// NewFake returns a clock that stands at now.
func NewFake(now time.Time) *Fake { return &Fake{now: now} }

// Now implements Clock.
func (c *Fake) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// AfterFunc implements Clock.
func (c *Fake) AfterFunc(d time.Duration, f func()) func() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timers.Set(&f, c.now.Add(max(d, 0)))
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		pending := c.timers.Has(&f)
		c.timers.Set(&f, time.Time{})
		return pending
	}
}

// Advance moves on by d, stopping at each timer to call it and then settle.
func (c *Fake) Advance(d time.Duration, settle func()) {
	for end := c.Now().Add(d); ; settle() {
		c.mu.Lock()
		f, due := c.timers.First()
		if f == nil || due.After(end) {
			c.now = end
			c.mu.Unlock()
			return
		}
		c.now = due
		c.timers.Set(f, time.Time{})
		c.mu.Unlock()
		(*f)()
	}
}
