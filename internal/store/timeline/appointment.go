package timeline

import (
	"errors"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/handle/call"
)

// Appointment is a moment at which something happens to the entry ID of a store. Those
// of one moment are kept in the order of their stores and IDs.
type Appointment struct {
	Wall      bool      `json:"-"`
	At        time.Time `json:"-"`
	Store, ID string    `json:"-"`
	// Handle is whether the store's handler is called with the entry.
	Handle bool `json:"handle,omitempty"`
	// Until is the stream time at which the entry goes, if that is later than At.
	Until time.Time `json:"until,omitzero"`
}

func (a Appointment) field() string { return Stamp(a.At) + "/" + a.Store + "/" + a.ID }

// parse is the inverse of field. A time that it cannot read is long past.
func parse(field string) (a Appointment) {
	stamp, rest, _ := strings.Cut(field, "/")
	a.At, _ = time.Parse(time.RFC3339, stamp)
	a.Store, a.ID, _ = strings.Cut(rest, "/")
	return a
}

func bookings(c *call.Call, wall bool) call.Shelved[Appointment] {
	if wall {
		return call.Shelved[Appointment]{Call: c, Store: wallBookings}
	}
	return call.Shelved[Appointment]{Call: c, Store: streamBookings}
}

// Book adds an appointment. In stream time it must not lie before [Now].
func Book(c *call.Call, a Appointment) error {
	return edit(c, func(h *head) error {
		field := a.field()
		if next := h.next(a.Wall); *next == "" || field < *next {
			*next = field
		}
		return bookings(c, a.Wall).Put(field, a)
	})
}

// Cancel removes an appointment.
func Cancel(c *call.Call, a Appointment) error {
	return edit(c, func(h *head) error {
		field, booked := a.field(), bookings(c, a.Wall)
		err := booked.Delete(field)
		if next := h.next(a.Wall); *next == field && err == nil {
			*next = ""
			for *next = range booked.From(field) {
				break
			}
		}
		return err
	})
}

// Move cancels one appointment and books another. In this order, no search is needed
// where they are the key's only ones.
func Move(c *call.Call, from, to Appointment) error {
	if err := Book(c, to); err != nil || from.At.Equal(to.At) {
		return err
	}
	return Cancel(c, from)
}

// Due is the result of [Look].
type Due struct {
	// Appointment is nil if none is due. Then Wake is when to look again.
	*Appointment
	Entry []byte
	Wake  time.Time
}

// Look finds the key's first appointment in stream time up to event, or to where that
// stands if later; or else the first on the wall clock up to until.
func Look(c *call.Call, event, until time.Time) Due {
	h, _ := call.Shelved[head]{Call: c, Store: heads}.Get("")
	if event.After(h.Stream) {
		h.Stream = event
	}
	wake := h.wake()
	wall := !wake.Equal(AtOnce)
	if wall && (wake.IsZero() || wake.After(until)) {
		return Due{Wake: wake}
	}
	a := parse(*h.next(wall))
	terms, _ := bookings(c, wall).Get(*h.next(wall))
	a.Wall, a.Handle, a.Until = wall, terms.Handle, terms.Until
	return Due{Appointment: &a, Entry: call.Shelved[struct{}]{Call: c, Store: a.Store}.Bytes(a.ID)}
}

// Keep makes the call the one for an appointment that is due, and strikes that off. In
// stream time, the key moves up to it.
func Keep(c *call.Call, a Appointment) (err error) {
	if a.Store == Forgetting {
		return forgetSome(c, a)
	}
	c.Moment.Store, c.Moment.ID, c.Moment.At = a.Store, a.ID, a.At
	if a.Until.After(a.At) {
		err = Move(c, a, Appointment{At: a.Until, Store: a.Store, ID: a.ID})
	} else {
		err = errors.Join(Cancel(c, a), call.Shelved[struct{}]{Call: c, Store: a.Store}.Delete(a.ID))
	}
	if err != nil || a.Wall {
		return err
	}
	return Observe(c, a.At)
}
