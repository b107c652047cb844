package state

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// Expire removes a value of the state with that name, or an entry of its map, once that long has passed since it was last
// written. That goes by [EventTime], so a record that comes exactly that much later no longer finds it. An entry from before
// this was declared stays until it is next written.
//
// With listener.Lateness, a silent key's entries go as the watermark passes. Otherwise they go once the key has
// written none for that long by the wall clock.
func Expire(name string, after time.Duration) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		d.Policy.EventTime = topology.FromTimestamp
		d.WithStore(name, func(store *plan.Store) {
			if err := checkPeriod(after); err != nil {
				d.Errorf("state.Expire(%q): %w", name, err)
			} else if store.Due != nil || store.Sweep != nil || store.Expiry != 0 {
				d.Errorf("state.Expire(%q) is for a value or a map, and once; windows and timers end by themselves", name)
			}
			store.Expiry = after
		})
	})
}

func checkPeriod(d time.Duration) error {
	if d < time.Millisecond || d > maxSpan {
		return fmt.Errorf("a period of %v is not between 1ms and 10 years; write it as in 24*time.Hour", d)
	}
	return nil
}

// put and remove keep an entry's expiry in step with it.
func put[V any](ctx context.Context, h handle, field string, value V) error {
	entries := open[V](ctx, h)
	if err := entries.Put(field, value); err != nil || h.store.Expiry == 0 {
		return err
	}
	return timeline.Expire(entries.Call, h.store, field, false)
}

func remove[V any](ctx context.Context, h handle, field string) error {
	entries := open[V](ctx, h)
	if err := entries.Delete(field); err != nil || h.store.Expiry == 0 {
		return err
	}
	return timeline.Unexpire(entries.Call, h.store, field)
}

// DropRepeats keeps a record from the handlers that take a T if one with the same key and id was handled less than that long
// before, by [EventTime]. A record that is dropped, or that fails, starts no new period. The ids are state with that name,
// which ends as with [Expire]. Where repeats can have other keys, use listener.KeyBy to key them by the id.
func DropRepeats[T any](name string, within time.Duration, id func(T) string) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := &plan.Store{Name: name, Expiry: within}
		keep[bool, bool](d, store, func(string) error { return nil })
		if err := checkPeriod(within); err != nil {
			d.Errorf("state.DropRepeats(%q): %w", name, err)
		} else if id == nil {
			d.Errorf("state.DropRepeats(%q) needs a function that gives the id", name)
		}
		d.Policy.EventTime = topology.FromTimestamp
		d.Policy.Guards = append(slices.Clip(d.Policy.Guards), topology.Guard{Option: "state.DropRepeats", Type: reflect.TypeFor[T](),
			Admits: func(ctx context.Context, param T) (bool, error) { return isFirst(current(ctx), store, id(param)) }})
	})
}

func isFirst(c *call.Call, store *plan.Store, id string) (bool, error) {
	if id == "" {
		return false, listener.Permanent(errors.New("state.DropRepeats finds no id in the record"))
	} else if id == string(c.Record.Key) {
		id = ""
	}
	seen := call.Open[bool](c, store)
	if seen.Stored(id).Exists() {
		return false, nil
	} else if err := seen.Put(id, true); err != nil {
		return false, err
	}
	return true, timeline.Expire(c, store, id, true)
}
