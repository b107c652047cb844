package changelog

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Entries are the latest values of one changelog partition. The zero value is empty.
type Entries struct {
	// all is in the order of the log, in which neighbours tend to share a record key.
	// A deleted entry is a hole, and those are closed once they are half of it.
	all   []entry
	index map[string]int
}

type entry struct {
	key   string
	value []byte
}

// Len counts the entries.
func (e *Entries) Len() int { return len(e.index) }

func (e *Entries) apply(r *record.Record) {
	switch i, known := e.index[string(r.Key)]; {
	case known && r.Value != nil:
		e.all[i].value = r.Value
	case known:
		delete(e.index, e.all[i].key)
		if e.all[i] = (entry{}); len(e.all) > 2*len(e.index) {
			e.all = slices.DeleteFunc(e.all, func(e entry) bool { return e.value == nil })
			for i, entry := range e.all {
				e.index[entry.key] = i
			}
		}
	case r.Value != nil:
		if e.index == nil {
			e.index = map[string]int{}
		}
		key := string(r.Key)
		e.index[key], e.all = len(e.all), append(e.all, entry{key, r.Value})
	}
}

// Apply adds records, in the order of the log.
func (e *Entries) Apply(records []*record.Record) error {
	for _, r := range records {
		e.apply(r)
	}
	return nil
}

// State turns the entries into a listener's state in memory. Entries of a store
// that is no longer declared stay in Kafka, unread. It leaves e empty.
func (e *Entries) State(l *topology.Listener) (*topology.State, error) {
	state := l.NewState()
	all := e.all
	*e = Entries{}
	for at := range all {
		encoded, value := all[at].key, all[at].value
		if all[at] = (entry{}); value == nil {
			continue
		}
		key, err := ParseKey(encoded)
		if err != nil {
			return nil, err
		}
		switch i := slices.IndexFunc(l.Stores, func(s *topology.Store) bool { return s.Name == key.Store }); {
		case i >= 0 && state.Tables[i] != nil:
			if err := state.Tables[i].Load(key.Record, key.Field, value); err != nil {
				return nil, fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", key.Store, key.Record, err)
			}
		case i >= 0 || strings.HasPrefix(key.Store, Internal):
			state.Shelf.Load(encoded, value)
		}
	}
	return state, nil
}

// Coalesce returns outs without the changes that a later one replaces.
func Coalesce(outs []*record.Out) []*record.Out {
	type slot struct {
		partition int32
		hash      uint64
	}
	// Where two keys share a hash, the second merely keeps all its changes.
	last, seed := map[slot]*record.Out{}, maphash.MakeSeed()
	kept := make([]*record.Out, 0, len(outs))
	for _, out := range slices.Backward(outs) {
		if out.Change {
			e := slot{out.Partition, maphash.Bytes(seed, out.Key)}
			if later := last[e]; later == nil {
				last[e] = out
			} else if bytes.Equal(later.Key, out.Key) {
				continue
			}
		}
		kept = append(kept, out)
	}
	slices.Reverse(kept)
	return kept
}
