package plan

import (
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/store"
)

// Store is one named piece of a listener's state.
type Store struct {
	Name string
	// Decode checks a restored entry of values or maps. It is nil for windows and timers.
	Decode store.Decoder
	// Due is set for windows and timers: the parameter of the handler for one that comes
	// due. Unless MayGoUnhandled, there must be such a handler.
	Due            reflect.Type
	MayGoUnhandled bool
}

// Timed reports whether the listener has windows or timers.
func (l *Listener) Timed() bool {
	return slices.ContainsFunc(l.Stores, func(s *Store) bool { return s.Due != nil })
}
