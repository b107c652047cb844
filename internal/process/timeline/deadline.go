package timeline

import (
	"errors"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
)

// Deadline is a moment at which something happens to the entry ID of a store. Those
// of one moment fire in the order of their stores and IDs.
type Deadline struct {
	Wall      bool      `json:"-"`
	At        time.Time `json:"-"`
	Store, ID string    `json:"-"`
	// Handle is whether the store's handler is called with the entry.
	Handle bool `json:"handle,omitempty"`
	// Until is the stream time at which the entry goes, if that is later than At.
	Until time.Time `json:"until,omitzero"`
	// Muted is set for a wall-clock timer that a rebuild has set again after it had fired.
	Muted bool `json:"replayed,omitempty"`
}

func (a Deadline) field() string {
	return string(appendStamp(make([]byte, 0, 32), a.At)) + "/" + a.Store + "/" + a.ID
}

// parse is the inverse of field. A time that it cannot read is long past.
func parse(field string) (a Deadline) {
	stamp, rest, _ := strings.Cut(field, "/")
	a.At, _ = time.Parse(time.RFC3339, stamp)
	a.Store, a.ID, _ = strings.Cut(rest, "/")
	return a
}

// Schedule adds a deadline. In stream time it must not lie before [Now].
func Schedule(c *call.Call, a Deadline) error {
	return edit(c, func(h head) (head, error) {
		a.Muted = c.Muted && (a.Wall || c.Listener().InTimeOrder()) && hadFired(c, &h, a)
		field := a.field()
		if next := h.next(a.Wall); next == "" || field < next {
			h.setNext(a.Wall, field)
		}
		return h, deadlines(c, a.Wall).Put(field, a)
	})
}

// Cancel removes a deadline.
func Cancel(c *call.Call, a Deadline) error {
	return edit(c, func(h head) (head, error) {
		field, all := a.field(), deadlines(c, a.Wall)
		err := all.Delete(field)
		if h.next(a.Wall) == field && err == nil {
			h.setNext(a.Wall, all.First(field))
		}
		return h, err
	})
}

// Move cancels one deadline and schedules another. In this order, no search is needed
// where they are the key's only ones.
func Move(c *call.Call, from, to Deadline) error {
	if err := Schedule(c, to); err != nil || from.At.Equal(to.At) {
		return err
	}
	return Cancel(c, from)
}

// Due is the result of [Look].
type Due struct {
	// Deadline is nil if none is due. Then Wake is when to look again and, in time order, First when the first is due.
	*Deadline
	Entry []byte
	Wake  time.Time
	First *time.Time
}

// Look finds the key's first deadline in stream time up to event, or to where that
// stands if later; or else the first on the wall clock up to until.
func Look(c *call.Call, event, until time.Time) Due {
	h, _ := heads(c).Get("")
	if event.After(h.Stream) {
		h.Stream = event
	}
	wake := h.wake()
	wall := !wake.Equal(AtOnce)
	if wall && (wake.IsZero() || wake.After(until)) {
		if c.Record.Offset == record.NoOffset && c.Listener().InTimeOrder() {
			return Due{Wake: wake, First: new(h.streamAt)}
		}
		return Due{Wake: wake}
	}
	a := parse(h.next(wall))
	terms, _ := deadlines(c, wall).Get(h.next(wall))
	a.Wall, a.Handle, a.Until, a.Muted = wall, terms.Handle, terms.Until, terms.Muted
	if a.Store == Expiring {
		return Due{Deadline: &a}
	}
	entries := call.State[struct{}]{Call: c, Name: a.Store}
	entry, err := entries.Stored(a.ID).Encoded()
	if err != nil {
		entries.Misfit(err)
	}
	return Due{Deadline: &a, Entry: entry}
}

// Fire makes the call the one for a deadline that is due, and removes that. In
// stream time, the key moves up to it.
func Fire(c *call.Call, a Deadline) (err error) {
	if a.Store == Forgetting {
		return forgetSome(c, a)
	}
	c.Times.Store, c.Times.ID, c.Times.At = a.Store, a.ID, a.At
	switch {
	case a.Store == Expiring:
		err = fireExpiry(c, a)
	case a.Until.After(a.At):
		// Even in time order the key's time is stored then, so that a query can tell that the window has closed.
		err = errors.Join(Move(c, a, Deadline{At: a.Until, Store: a.Store, ID: a.ID}), advance(c, a.At))
	default:
		err = errors.Join(Cancel(c, a), call.State[struct{}]{Call: c, Name: a.Store}.Delete(a.ID))
	}
	if err == nil && a.Store == Idling {
		return fireIdle(c, a)
	} else if err != nil || a.Wall {
		return err
	}
	c.Times.Event = a.At.UTC()
	if store := c.Listener().Store(a.Store); store != nil && store.Sweep != nil {
		return errors.Join(Observe(c), store.Sweep(c))
	}
	return Observe(c)
}
