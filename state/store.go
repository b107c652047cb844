package state

import (
	"context"
	"encoding"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
)

// handle is what the types that a constructor takes have in common.
type handle struct {
	store *plan.Store
	env   *topology.Environment
}

// open returns the entries of the current record's key.
func open[E any](ctx context.Context, h handle) call.State[E] {
	return call.Open[E](current(ctx), h.store)
}

// declare adds a store to the listener, whose entries E hold the user's V, and offers H to its
// constructor. checkField is nil for windows and timers.
func declare[E, V, H any](d *topology.Declaration, store *plan.Store, checkField func(string) error, inject func(handle) H) {
	keep[E, V](d, store, checkField)
	topology.InjectState(d, store, func(env *topology.Environment) (H, error) { return inject(handle{store, env}), nil })
}

// keep is declare for a store that no constructor takes.
func keep[E, V any](d *topology.Declaration, store *plan.Store, checkField func(string) error) {
	name := store.Name
	if err := plan.CheckName("state", name); err != nil {
		d.Errorf("%w", err)
	}
	if slices.ContainsFunc(d.Stores, func(s *plan.Store) bool { return s.Name == name }) {
		d.Errorf("state %q is declared twice", name)
	}
	d.Stores, d.ExactlyOnce = append(d.Stores, store), true
	d.Codecs = append(d.Codecs, func(d *topology.Declaration, env *topology.Environment) (*plan.Codec, error) {
		return openCodec[E, V](d, env, store, checkField)
	})
	if store.Type = reflect.TypeFor[V](); d.StateRules[name] != nil {
		for _, apply := range d.StateRules[name].Pending {
			apply(store)
		}
	}
}

// checkStorable refuses types that would come back from JSON changed. They would
// work until the first hand-over, and then silently differ.
func checkStorable(t reflect.Type, seen map[reflect.Type]bool) error {
	p := reflect.PointerTo(t)
	if seen[t] || p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkStorable(t.Elem(), seen)
	case reflect.Interface, reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("%v cannot be restored from JSON", t)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("json") == "-" {
				continue
			}
			if promoted := f.Anonymous && f.Type.Kind() == reflect.Struct; !f.IsExported() && !promoted {
				return fmt.Errorf("field %s of %v is unexported and would be lost in a hand-over; export it", f.Name, t)
			}
			if err := checkStorable(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func current(ctx context.Context) *call.Call {
	c := call.From(ctx)
	if c == nil {
		panic("state needs the context of a running handler; from anywhere else, read it with Query")
	}
	return c
}
