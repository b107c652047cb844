package state

import (
	"context"
	"iter"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/listener"
)

// MapKey is what a [Map] can be indexed by.
type MapKey interface {
	~string | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// KeepMap declares one map for each record key, and lets the listener's
// constructor take a [Map]. The name identifies the data in Kafka: keep it.
func KeepMap[K MapKey, V any](name string) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		declare[V, V](d, &plan.Store{Name: name}, func(field string) error {
			_, err := changelog.ParseField[K](field)
			return err
		}, func(h handle) Map[K, V] { return Map[K, V]{h} })
	})
}

// Map is one map for each record key. Changing an entry writes only that entry.
type Map[K MapKey, V any] struct{ handle handle }

// Get returns an entry of the current record key's map, and whether it exists.
func (m Map[K, V]) Get(ctx context.Context, k K) (value V, ok bool) {
	return open[V](ctx, m.handle).Get(changelog.FormatField(k))
}

// Len counts the entries of the current record key's map.
func (m Map[K, V]) Len(ctx context.Context) (n int) { return open[V](ctx, m.handle).Len() }

// All yields the entries of the current record key's map, in no particular
// order. The loop may put and delete entries, as with a Go map.
//
// Unlike Get, it does not copy what a value refers to. If you change a slice, map or
// pointee of one, Put it.
func (m Map[K, V]) All(ctx context.Context) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		entries := open[V](ctx, m.handle)
		entries.All(func(field string, value *V) bool {
			k, err := changelog.ParseField[K](field)
			if err != nil {
				entries.Misfit(err)
			}
			return yield(k, *value)
		})
	}
}

// Put adds or replaces an entry of the current record key's map.
func (m Map[K, V]) Put(ctx context.Context, k K, value V) error {
	return put(ctx, m.handle, changelog.FormatField(k), value)
}

// Delete removes an entry of the current record key's map, if it exists.
func (m Map[K, V]) Delete(ctx context.Context, k K) error {
	return remove[V](ctx, m.handle, changelog.FormatField(k))
}
