package clock

import (
	"slices"
	"sort"
	"sync"
	"time"
)

// Fake is a clock that moves only when told to.
type Fake struct {
	mu  sync.Mutex
	now time.Time
	// timers are in the order in which they fire.
	timers []*timer
}

type timer struct {
	due time.Time
	f   func()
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
	t := &timer{c.now.Add(d), f}
	c.timers = slices.Insert(c.timers, sort.Search(len(c.timers), func(i int) bool { return c.timers[i].due.After(t.due) }), t)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.Index(c.timers, t)
		if i >= 0 {
			c.timers = slices.Delete(c.timers, i, i+1)
		}
		return i >= 0
	}
}

// Advance moves on by d, stopping at each timer to call it and then settle.
func (c *Fake) Advance(d time.Duration, settle func()) {
	for end := c.Now().Add(d); ; settle() {
		c.mu.Lock()
		if len(c.timers) == 0 || c.timers[0].due.After(end) {
			c.now = end
			c.mu.Unlock()
			return
		}
		t := c.timers[0]
		c.now, c.timers = t.due, c.timers[1:]
		c.mu.Unlock()
		t.f()
	}
}
