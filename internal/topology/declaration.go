package topology

import (
	"context"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/internal/record"
)

// Declaration collects what a listener's options say. It is complete before
// any constructor runs and never changes afterwards.
type Declaration struct {
	Listener
	Routes []Route
	// Injected maps each type that the listener's constructor may ask for to an
	// fx constructor of it.
	Injected map[reflect.Type]any
	Mistakes []error
}

// Role says which records a handler takes.
type Role int

// The roles of a handler.
const (
	ByValue Role = iota
	Fallback
	Every
	Tombstone
)

// Route is a handler that still lacks its service.
type Route struct {
	Role    Role
	Value   string
	Name    string
	Service reflect.Type
	Bind    func(service reflect.Value) func(context.Context, *record.Record) error
}

// Mistake notes something that must stop start-up.
func (d *Declaration) Mistake(format string, args ...any) {
	d.Mistakes = append(d.Mistakes, fmt.Errorf(format, args...))
}

// Inject offers value to the listener's constructor.
func Inject[T any](d *Declaration, value T) {
	t := reflect.TypeFor[T]()
	if _, taken := d.Injected[t]; taken {
		d.Mistake("%v is declared twice, and injection goes by type: give one of them a type of its own", t)
	}
	d.Injected[t] = func() T { return value }
}
