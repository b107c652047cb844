package plan

import (
	"context"
	"reflect"
	"slices"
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
}

// Timed reports whether the listener has windows or timers.
func (l *Listener) Timed() bool {
	return slices.ContainsFunc(l.Stores, func(s *Store) bool { return s.Due != nil })
}

// Joined reports whether the same partition of all the listener's topics has one owner and one state.
func (l *Listener) Joined() bool { return len(l.Stores) > 0 && len(l.Topics) > 1 }
