package state

import (
	"context"
	"errors"
	"sync"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/topology"
	"github.com/headwater/headwater/listener"
)

// Keep declares one T for each record key, and lets the listener's constructor
// take a [Value] of T. The name identifies the data in Kafka: keep it.
func Keep[T any](name string) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := declare[T](d, &topology.Store{Name: name, NewTable: func() topology.Table { return &valueTable[T]{values: map[string]T{}} }})
		topology.Inject(d, Value[T]{store})
	})
}

// Value is one T for each record key.
type Value[T any] struct{ store *topology.Store }

// Get returns the value of the current record's key, and whether it has one.
func (v Value[T]) Get(ctx context.Context) (value T, ok bool) {
	c := current(ctx)
	if c.OnDisk(v.store) {
		return call.Open[T](c, v.store).Get("")
	}
	c.Read(v.store, func(table topology.Table, key []byte) {
		t := table.(*valueTable[T])
		t.mu.Lock()
		defer t.mu.Unlock()
		value, ok = t.values[string(key)]
	})
	return value, ok
}

// Set replaces the value of the current record's key.
func (v Value[T]) Set(ctx context.Context, value T) error {
	c := current(ctx)
	if c.OnDisk(v.store) {
		return call.Open[T](c, v.store).Put("", value)
	}
	data, err := call.Encode(c, v.store.Name, value)
	if err != nil {
		return err
	}
	return c.Write(v.store, "", data, func(table topology.Table, key string) func() {
		return table.(*valueTable[T]).change(key, value, true)
	})
}

// Delete removes the value of the current record's key, if it has one.
func (v Value[T]) Delete(ctx context.Context) error {
	c := current(ctx)
	if c.OnDisk(v.store) {
		return call.Open[T](c, v.store).Delete("")
	}
	return c.Write(v.store, "", nil, func(table topology.Table, key string) func() {
		var none T
		return table.(*valueTable[T]).change(key, none, false)
	})
}

// valueTable is shared by the workers that handle one partition's keys.
type valueTable[T any] struct {
	mu     sync.Mutex
	values map[string]T
}

func (t *valueTable[T]) change(key string, value T, present bool) (undo func()) {
	old, was := t.swap(key, value, present)
	return func() { t.swap(key, old, was) }
}

func (t *valueTable[T]) swap(key string, value T, present bool) (old T, was bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, was = t.values[key]
	if present {
		t.values[key] = value
	} else {
		delete(t.values, key)
	}
	return old, was
}

func (t *valueTable[T]) Load(key, field string, data []byte) error {
	if field != "" {
		return errors.New("it was stored as a map")
	}
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	t.swap(key, value, true)
	return nil
}
