package state

import (
	"cmp"
	"context"
	"encoding"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/topology"
)

// kept is a store of values or maps.
type kept[V any] struct {
	plan.Store
	clone func(V) (V, bool)
}

func declareKept[V any](d *topology.Declaration, name string, checkField func(string) error) *kept[V] {
	k := &kept[V]{plan.Store{Name: name}, cloner[V]()}
	k.Decode = func(field string, data []byte) (any, error) {
		var value V
		if err := cmp.Or(checkField(field), json.Unmarshal(data, &value)); err != nil {
			return nil, err
		}
		return &value, nil
	}
	declare[V](d, &k.Store)
	return k
}

func (k *kept[V]) open(ctx context.Context) call.State[V] {
	if k == nil {
		// It was not injected, which Open reports.
		k = new(kept[V])
	}
	s := call.Open[V](current(ctx), &k.Store)
	s.Clone = k.clone
	return s
}

// declare adds a store of V to the listener.
func declare[V any](d *topology.Declaration, store *plan.Store) *plan.Store {
	name := store.Name
	if err := plan.CheckName("state", name); err != nil {
		d.Mistake("%w", err)
	}
	if slices.ContainsFunc(d.Stores, func(s *plan.Store) bool { return s.Name == name }) {
		d.Mistake("state %q is declared twice", name)
	}
	if err := checkStorable(reflect.TypeFor[V](), map[reflect.Type]bool{}); err != nil {
		d.Mistake("state %q: %w", name, err)
	}
	d.Stores = append(d.Stores, store)
	d.ExactlyOnce = true
	return store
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
		panic("state needs the context of a running handler")
	}
	return c
}
