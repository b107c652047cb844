package store

import (
	"bytes"
	"context"
	"fmt"
	"strings"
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
	stores map[string]named
}

func newMemory(codecs InMemory) *memory {
	return &memory{codecs: codecs, stores: map[string]named{}}
}

func (m *memory) Get(k Key) (Value, error) {
	return m.stores[k.Store].get(k.Record, k.Field).value(), nil
}

func (m *memory) Put(k Key, v Value) {
	if v.Decoded != nil && m.codecs[k.Store].Single {
		v.Data = nil
	}
	state, known := m.stores[k.Store]
	if !known {
		state = newNamed()
		m.stores[strings.Clone(k.Store)] = state
	}
	state.put(k.Record, k.Field, content{v.Data, v.Decoded})
}

func (m *memory) Page(from Key, page []Entry) ([]Entry, error) {
	m.stores[from.Store].ascend(from.Record, from.Field, func(field string, c content) bool {
		page = append(page, Entry{field, c.value()})
		return len(page) < cap(page)
	})
	return page, nil
}

func (m *memory) Len(k Key) (int, error) { return m.stores[k.Store].len(k.Record), nil }

func (m *memory) Each(store string, visit func(Key, Value) error) error {
	for k, c := range m.stores[store].all() {
		if err := visit(Key{Store: store, Record: k.Record, Field: k.Field}, c.value()); err != nil {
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
		if _, declared := m.codecs[name]; !declared && !strings.HasPrefix(name, changelog.Internal) {
			delete(m.stores, name)
		}
		left := sample
		for k, c := range state.all() {
			if k.Store = name; left == 0 {
				break
			} else if err := m.codecs.check(k, c.value()); err != nil {
				return false, err
			}
			left--
		}
	}
	return empty, nil
}

// check passes a value without data, as a store that has had an owner before keeps some.
func (codecs InMemory) check(k Key, v Value) error {
	if check := codecs[k.Store].Check; check != nil && v.Data != nil {
		if err := check(k.Field, v.Data); err != nil {
			return fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", k.Store, k.Record, err)
		}
	}
	return nil
}

func (*memory) Committed([]*record.Out, time.Time) {}

func (*memory) Close() error { return nil }
