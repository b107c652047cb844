package state

import (
	"context"
	"errors"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/listener"
)

// Keep declares one T for each record key, and lets the listener's constructor
// take a [Value] of T. The name identifies the data in Kafka: keep it.
func Keep[T any](name string) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		declare[T, T](d, &plan.Store{Name: name, Single: true}, checkValueField, func(h handle) Value[T] { return Value[T]{h} })
	})
}

func checkValueField(field string) error {
	if field != "" {
		return errors.New("it was stored as a map")
	}
	return nil
}

// Value is one T for each record key.
type Value[T any] struct{ handle handle }

// Get returns the value of the current record's key, and whether it has one.
func (v Value[T]) Get(ctx context.Context) (value T, ok bool) { return open[T](ctx, v.handle).Get("") }

// Set replaces the value of the current record's key.
func (v Value[T]) Set(ctx context.Context, value T) error {
	return put(ctx, v.handle, "", value)
}

// Delete removes the value of the current record's key, if it has one.
func (v Value[T]) Delete(ctx context.Context) error { return remove[T](ctx, v.handle, "") }
