package store

import (
	"sync"
)

// Scanner is a [Store] whose entries can be visited while it is in use.
type Scanner interface {
	// Scan visits, in no order, each entry of a name that exists throughout, with a value that it has had meanwhile. It may visit one twice.
	// It holds the lock of the store's other users only for short turns, and never during a visit.
	Scan(name string, users sync.Locker, visit func(Key, Value) error) error
}

// Scan visits the committed entries of a name, as a [Scanner] does.
func (cs *Cells) Scan(name string, visit func(Key, Value) error) error {
	if s, can := cs.cold.(Scanner); can {
		return s.Scan(name, &cs.coldMu, visit)
	}
	cs.coldMu.Lock()
	defer cs.coldMu.Unlock()
	return cs.cold.Each(name, visit)
}

type keyed struct {
	Key
	Value
}

// Scan relies on Go's maps, which may change between the steps of a loop over them. It takes all of a key's entries at once.
func (m *memory) Scan(name string, users sync.Locker, visit func(Key, Value) error) (err error) {
	const atOnce = 256
	var found []keyed
	flush := func() {
		users.Unlock()
		defer users.Lock()
		for _, e := range found {
			if err == nil {
				err = visit(e.Key, e.Value)
			}
		}
		found = found[:0]
	}
	users.Lock()
	defer users.Unlock()
	state := m.stores[name]
	take := func(key string) (more bool) {
		state.ascend(key, "", func(field string, c content) bool {
			found = append(found, keyed{Key{Store: name, Record: key, Field: field}, c.value()})
			return true
		})
		if len(found) >= atOnce {
			flush()
		}
		return err == nil
	}
	// The keys of a value are in one map, and those of a map in the other, unless that has an entry for the empty string.
	for key := range state.fields {
		if !take(key) {
			return err
		}
	}
	for key := range state.values {
		if !take(key) {
			return err
		}
	}
	flush()
	return err
}

// Scan takes the large keys last, since a key that exists throughout can only become one of those.
func (p *packing) Scan(name string, users sync.Locker, visit func(Key, Value) error) error {
	users.Lock()
	p.flush()
	for bucket := range p.packs.each() {
		users.Unlock()
		if err := p.visit(bucket, name, visit); err != nil {
			return err
		}
		users.Lock()
	}
	users.Unlock()
	return p.memory.Scan(name, users, visit)
}
