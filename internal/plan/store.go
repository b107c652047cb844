package plan

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/state/selection"
)

// Store is one named piece of a listener's state.
type Store struct {
	Name string
	// Single is set if each record key has one value.
	Single bool
	// Due is set for windows and timers: the parameter of the handler for one that comes
	// due. Unless MayGoUnhandled, there must be such a handler.
	Due            reflect.Type
	MayGoUnhandled bool
	// Idle is set for windows. In a call, it closes all those of its key.
	Idle func(context.Context) error
	// Gap is that of sessions, and Grace that of any windows. Wall is set for timers on the wall clock.
	Gap, Grace time.Duration
	Wall       bool
	// Sweep is set for a sliding window. In the call for its deadline, it removes the key's old entries.
	Sweep func(context.Context) error
	// Expiry, unless 0, is how long an entry lasts.
	Expiry time.Duration
	// Type is the user's, and Ranking nil unless its values have an order.
	Type    reflect.Type
	Ranking func(*Listener) *selection.Ranking
}

// Store returns nil if the listener has none with that name.
func (l *Listener) Store(name string) *Store {
	if i := slices.IndexFunc(l.Stores, func(s *Store) bool { return s.Name == name }); i >= 0 {
		return l.Stores[i]
	}
	return nil
}

// Timed reports whether the listener's keys have deadlines: for windows, timers or expiry.
func (l *Listener) Timed() bool {
	return slices.ContainsFunc(l.Stores, func(s *Store) bool { return s.Due != nil || s.Sweep != nil || s.Expiry > 0 })
}

// KeepsStreamTime reports whether a key's must outlast its deadlines, to tell which of its records are late.
func (l *Listener) KeepsStreamTime() bool {
	return !l.InTimeOrder() && slices.ContainsFunc(l.Stores, (*Store).HasStreamTime)
}

// HasStreamTime reports whether a record can be late for the store.
func (s *Store) HasStreamTime() bool { return s.Due != nil && !s.Wall || s.Sweep != nil }

// Joined reports whether the same partition of all the listener's topics has one owner and one state.
func (l *Listener) Joined() bool { return len(l.Stores) > 0 && len(l.Topics) > 1 }
