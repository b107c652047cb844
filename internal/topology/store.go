package topology

import (
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/shelf"
)

// Store is one named piece of a listener's state.
type Store struct {
	Name string
	// NewTable returns the store's empty share of one partition. It is nil for windows
	// and timers, which are always on the shelf.
	NewTable func() Table
	// Due is set for windows and timers: the parameter of the handler for one that comes
	// due. Unless MayGoUnhandled, there must be such a handler.
	Due            reflect.Type
	MayGoUnhandled bool
}

// Table is one store's data for one partition, as live values.
type Table interface {
	// Load adds an entry from the changelog. The field is a map's key.
	Load(key, field string, value []byte) error
}

// State is one partition's share of a listener's stores.
type State struct {
	// Tables go with the stores, and are nil for those on the shelf.
	Tables []Table
	Shelf  *shelf.Shelf
}

// NewState returns empty state in memory.
func (l *Listener) NewState() *State {
	state := &State{Tables: make([]Table, len(l.Stores)), Shelf: new(shelf.Shelf)}
	for i, store := range l.Stores {
		if store.NewTable != nil && l.Disk == nil {
			state.Tables[i] = store.NewTable()
		}
	}
	return state
}

// Timed reports whether the listener has windows or timers.
func (l *Listener) Timed() bool {
	return slices.ContainsFunc(l.Stores, func(s *Store) bool { return s.Due != nil })
}

// StoreOf returns the store whose windows or timers a route takes, or nil.
func (l *Listener) StoreOf(route Route) *Store {
	if i := slices.IndexFunc(l.Stores, func(s *Store) bool { return s.Due == route.Param }); i >= 0 {
		return l.Stores[i]
	}
	return nil
}
