package changelog

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Entries are the latest values of one changelog partition, by encoded key.
type Entries map[string][]byte

func (e Entries) apply(r *record.Record) {
	if r.Value == nil {
		delete(e, string(r.Key))
	} else {
		e[string(r.Key)] = r.Value
	}
}

// Tables decodes the entries into one table for each store. Entries of a store
// that is no longer declared stay in Kafka, unread.
func (e Entries) Tables(stores []*topology.Store) ([]topology.Table, error) {
	tables := make([]topology.Table, len(stores))
	for i, store := range stores {
		tables[i] = store.NewTable()
	}
	for encoded, value := range e {
		key, err := ParseKey(encoded)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(stores, func(s *topology.Store) bool { return s.Name == key.Store })
		if i < 0 {
			continue
		}
		if err := tables[i].Load(key.Record, key.Field, value); err != nil {
			return nil, fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", key.Store, key.Record, err)
		}
	}
	return tables, nil
}

// Coalesce returns outs without the changes that a later one replaces.
func Coalesce(outs []*record.Out) []*record.Out {
	type entry struct {
		partition int32
		hash      uint64
	}
	// Where two keys share a hash, the second merely keeps all its changes.
	last, seed := map[entry]*record.Out{}, maphash.MakeSeed()
	kept := make([]*record.Out, 0, len(outs))
	for _, out := range slices.Backward(outs) {
		if out.Change {
			e := entry{out.Partition, maphash.Bytes(seed, out.Key)}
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
