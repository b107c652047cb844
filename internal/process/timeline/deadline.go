package timeline

import (
	"bytes"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Deadline is a moment at which something happens to the entry ID of a store. Those
// of one moment fire in the order of their stores and IDs.
type Deadline struct {
	Wall      bool
	At        time.Time
	Store, ID string
	// Handle is whether the store's handler is called with the entry.
	Handle bool
	// Until is the stream time at which the entry goes, if that is later than At.
	Until time.Time
}

// deadlines names the store that has those of a clock.
func deadlines(wall bool) string {
	if wall {
		return WallDeadlines
	}
	return streamDeadlines
}

func (a *Deadline) field() string {
	b := append(appendStamp(make([]byte, 0, 128), a.At), '/')
	return string(append(append(append(b, a.Store...), '/'), a.ID...))
}

// follows reports whether the text is what follows the time in the deadline's field.
func (a *Deadline) follows(text string) bool {
	store, id, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	return store == a.Store && id == a.ID
}

// parse is the inverse of field. A time that it cannot read is long past.
func parse(field string) (a Deadline) {
	stamp, rest, _ := strings.Cut(field, "/")
	a.At, _ = time.Parse(time.RFC3339, stamp)
	a.Store, a.ID, _ = strings.Cut(rest, "/")
	return a
}

// terms are what a deadline's entry has.
type terms struct {
	Handle bool      `json:"handle,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Muted is set for a deadline that a rebuild has set again after it had fired.
	Muted bool `json:"replayed,omitempty"`
}

// Nearly all deadlines have one of these.
var handled, unhandled = []byte(`{"handle":true}`), []byte(`{}`)

func (t terms) encode() []byte {
	switch t {
	case terms{Handle: true}:
		return handled
	case terms{}:
		return unhandled
	}
	// Its time has been checked.
	data, _ := json.Marshal(t)
	return data
}

func decodeTerms(data []byte) (terms, error) {
	if isHandled := bytes.Equal(data, handled); isHandled || data == nil || bytes.Equal(data, unhandled) {
		return terms{Handle: isHandled}, nil
	}
	var t terms
	err := json.Unmarshal(data, &t)
	return t, err
}

// Schedule adds a deadline. In stream time it must not lie before [Now].
func Schedule(c *call.Call, a Deadline) error {
	e := begin(c)
	e.schedule(&a)
	return e.end()
}

// Cancel removes a deadline.
func Cancel(c *call.Call, a Deadline) error {
	e := begin(c)
	e.cancel(&a)
	return e.end()
}

// Move replaces one deadline by another for the same entry.
func Move(c *call.Call, from, to Deadline) error {
	e := begin(c)
	e.move(&from, &to)
	return e.end()
}

// Due is a deadline whose time has come.
type Due struct {
	Deadline
	// Muted is set if its handler is to emit nothing.
	Muted bool
}

// Look finds a key's first deadline in stream time up to event, or to where that
// stands if later; or else the first on the wall clock up to until. It leaves due as it is if there is none.
func Look(cell *store.Cell, event record.Time, until time.Time, due *Due) (found bool, _ error) {
	h, err := headOf(cell)
	wall := !h.reaches(event)
	if wall && (h.onWall.at == 0 || h.onWall.at.UTC().After(until)) {
		return false, err
	}
	first := h.first(wall)
	entry, err := cell.First(deadlines(wall), first.seek())
	if err != nil {
		return false, err
	} else if !strings.HasPrefix(entry.Field, first.seek()) {
		// The head is ahead of its entries, and firing it sets that right.
		entry = store.Entry{Field: first.field}
	}
	t, err := decodeTerms(entry.Data)
	due.Deadline = parse(entry.Field)
	due.Wall, due.Handle, due.Until, due.Muted = wall, t.Handle, t.Until, t.Muted
	return err == nil, err
}

// Fire makes the call the one for a deadline that is due, and removes that. In
// stream time, the key moves up to it.
func Fire(c *call.Call, a Deadline) error {
	if a.Store == Forgetting {
		return forgetSome(c, a)
	}
	c.Times.Store, c.Times.ID, c.Times.At = a.Store, a.ID, a.At
	e, retained := begin(c), a.Until.After(a.At)
	if retained {
		e.move(&a, &Deadline{At: a.Until, Store: a.Store, ID: a.ID})
	} else if e.cancel(&a); a.Store != Expiring {
		e.write(a.Store, a.ID, store.Value{}, 0)
	}
	// Even in time order the key's time is stored for a window that is retained, so that a query can tell that it has closed.
	if retained || !a.Wall && !c.Listener().InTimeOrder() {
		e.stream = max(e.stream, record.TimeOf(a.At))
	}
	if !a.Wall {
		c.Times.Event = a.At.UTC()
	}
	switch err, declared := e.end(), c.Listener().Store(a.Store); {
	case err != nil:
		return err
	case a.Store == Expiring:
		return expire(c, a)
	case a.Store == Idling:
		return fireIdle(c, a)
	case declared != nil && declared.Sweep != nil && !a.Wall:
		return declared.Sweep(c)
	}
	return nil
}
