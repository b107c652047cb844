package store

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Codec is what a store in memory knows of the type of one name's entries.
type Codec struct {
	// Check, unless nil, returns why a restored entry does not fit the type.
	Check func(field string, data []byte) error
	// Single is set for a single value, which need not be kept in both forms. A loop over a map could
	// change what it is lent.
	Single bool
}

// sample is how many of a store's entries are checked as a partition is restored. The rest are
// decoded when they are first used.
const sample = 200

// InMemory provides stores that hold the named state, and the framework's own. Entries of any
// other name stay in Kafka, unread.
type InMemory map[string]Codec

// Open implements Provider.
func (codecs InMemory) Open(_ context.Context, _ int32, log Changelog, _ func(error)) (Store, int64, error) {
	return newMemory(codecs), log.Low, nil
}

// Full implements Provider.
func (InMemory) Full() error { return nil }

// Close implements Provider.
func (InMemory) Close() error { return nil }

type memory struct {
	codecs InMemory

	// mu guards the maps. A record key's fields belong to its one user.
	mu     sync.Mutex
	stores map[string]named
}

func newMemory(codecs InMemory) *memory {
	return &memory{codecs: codecs, stores: map[string]named{}}
}

func (m *memory) entries(k Key) entries {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stores[k.Store].of(k.Record)
}

func (m *memory) Get(k Key) (Value, error) { return m.entries(k).get(k.Field).value(), nil }

func (m *memory) Put(k Key, v Value) Value {
	if v.Decoded != nil && m.codecs[k.Store].Single {
		v.Data = nil
	}
	return m.put(k, v)
}

func (m *memory) put(k Key, v Value) Value {
	m.mu.Lock()
	defer m.mu.Unlock()
	state, known := m.stores[k.Store]
	if !known {
		state = newNamed()
		m.stores[strings.Clone(k.Store)] = state
	}
	return state.put(k.Record, field{k.Field, content{v.Data, v.Decoded}}).value()
}

func (m *memory) Page(from Key, page []Entry) ([]Entry, error) {
	m.entries(from).ascend(from.Field, func(f field) bool {
		page = append(page, Entry{f.name, f.value()})
		return len(page) < cap(page)
	})
	return page, nil
}

func (m *memory) Len(k Key) (int, error) { return m.entries(k).len(), nil }

func (m *memory) Each(store string, visit func(Key, Value) error) error {
	for key, f := range m.stores[store].all() {
		if err := visit(Key{Store: store, Record: key, Field: f.name}, f.value()); err != nil {
			return err
		}
	}
	return nil
}

func (m *memory) Restore(records []*record.Record) error { return restore(m, records) }

func restore(into Store, records []*record.Record) error {
	for _, r := range records {
		k, err := changelog.ParseKey(string(r.Key))
		if err != nil {
			return err
		}
		// The value alone, so that it does not keep what was fetched with it in memory.
		into.Put(k, Value{Data: bytes.Clone(r.Value)})
	}
	return nil
}

// Restored checks only now, since an entry that a later one replaces need not fit.
func (m *memory) Restored() (empty bool, _ error) {
	empty = true
	for name, state := range m.stores {
		empty = empty && len(state.values)+len(state.fields) == 0
		codec, declared := m.codecs[name]
		if !declared && !strings.HasPrefix(name, changelog.Internal) {
			delete(m.stores, name)
		}
		if codec.Check == nil {
			continue
		}
		left := sample
		for key, entry := range state.all() {
			if entry.data == nil {
				// A store that has had an owner before keeps some values only decoded.
				continue
			} else if err := codec.Check(entry.name, entry.data); err != nil {
				return false, fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", name, key, err)
			} else if left--; left == 0 {
				break
			}
		}
	}
	return empty, nil
}

func (*memory) Committed([]*record.Out, time.Time) {}

func (*memory) Close() error { return nil }
