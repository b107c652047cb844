package state

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/topology"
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
		store := declare[V](d, &topology.Store{Name: name, NewTable: func() topology.Table { return &mapTable[K, V]{maps: map[string]map[K]V{}} }})
		topology.Inject(d, Map[K, V]{store})
	})
}

// Map is one map for each record key. Changing an entry writes only that entry.
type Map[K MapKey, V any] struct{ store *topology.Store }

// Get returns an entry of the current record key's map, and whether it exists.
func (m Map[K, V]) Get(ctx context.Context, k K) (value V, ok bool) {
	c := current(ctx)
	if c.OnDisk(m.store) {
		return call.Open[V](c, m.store).Get(changelog.FormatField(k))
	}
	m.read(c, func(entries map[K]V) { value, ok = entries[k] })
	return value, ok
}

// Len counts the entries of the current record key's map. On disk it reads them all.
func (m Map[K, V]) Len(ctx context.Context) (n int) {
	c := current(ctx)
	if c.OnDisk(m.store) {
		for range call.Open[V](c, m.store).From("") {
			n++
		}
		return n
	}
	m.read(c, func(entries map[K]V) { n = len(entries) })
	return n
}

// All yields the entries of the current record key's map, in no particular
// order. The loop may put and delete entries, as with a Go map.
func (m Map[K, V]) All(ctx context.Context) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		c := current(ctx)
		if c.OnDisk(m.store) {
			m.allOnDisk(c, yield)
			return
		}
		m.read(c, func(entries map[K]V) {
			for k, v := range entries {
				if !c.Yield(func() bool { return yield(k, v) }) {
					return
				}
			}
		})
	}
}

func (m Map[K, V]) allOnDisk(c *call.Call, yield func(K, V) bool) {
	entries := call.Open[V](c, m.store)
	for field, data := range entries.From("") {
		k, err := changelog.ParseField[K](field)
		if err != nil {
			entries.Misfit(fmt.Errorf("map key: %w", err))
		}
		if !yield(k, entries.Decode(data)) {
			return
		}
	}
}

// Put adds or replaces an entry of the current record key's map.
func (m Map[K, V]) Put(ctx context.Context, k K, value V) error {
	c := current(ctx)
	if c.OnDisk(m.store) {
		return call.Open[V](c, m.store).Put(changelog.FormatField(k), value)
	}
	data, err := call.Encode(c, m.store.Name, value)
	if err != nil {
		return err
	}
	return c.Write(m.store, changelog.FormatField(k), data, func(table topology.Table, key string) func() {
		return table.(*mapTable[K, V]).change(key, k, value, true)
	})
}

// Delete removes an entry of the current record key's map, if it exists.
func (m Map[K, V]) Delete(ctx context.Context, k K) error {
	c := current(ctx)
	if c.OnDisk(m.store) {
		return call.Open[V](c, m.store).Delete(changelog.FormatField(k))
	}
	return c.Write(m.store, changelog.FormatField(k), nil, func(table topology.Table, key string) func() {
		var none V
		return table.(*mapTable[K, V]).change(key, k, none, false)
	})
}

func (m Map[K, V]) read(c *call.Call, read func(map[K]V)) {
	c.Read(m.store, func(table topology.Table, key []byte) {
		t := table.(*mapTable[K, V])
		t.mu.Lock()
		entries := t.maps[string(key)]
		t.mu.Unlock()
		read(entries)
	})
}

// mapTable is shared by the workers that handle one partition's keys. The lock
// guards the outer map; an inner one belongs to the call that handles its key.
type mapTable[K MapKey, V any] struct {
	mu   sync.Mutex
	maps map[string]map[K]V
}

func (t *mapTable[K, V]) change(key string, k K, value V, present bool) (undo func()) {
	old, was := t.swap(key, k, value, present)
	return func() { t.swap(key, k, old, was) }
}

func (t *mapTable[K, V]) swap(key string, k K, value V, present bool) (old V, was bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries := t.maps[key]
	old, was = entries[k]
	switch {
	case present && entries == nil:
		t.maps[key] = map[K]V{k: value}
	case present:
		entries[k] = value
	default:
		if delete(entries, k); len(entries) == 0 {
			delete(t.maps, key)
		}
	}
	return old, was
}

func (t *mapTable[K, V]) Load(key, field string, data []byte) error {
	k, err := changelog.ParseField[K](field)
	if err != nil {
		return fmt.Errorf("map key: %w", err)
	}
	var value V
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	t.swap(key, k, value, true)
	return nil
}
