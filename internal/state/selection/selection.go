// Package selection picks the first keys of a state, by their bytes or by their values' rank, from entries that come in
// any order. Each partition picks its own, and the replica that asks picks from theirs.
//
// It may import store.
package selection

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/state/store"
)

// The most keys and bytes of one answer.
const (
	MaxKeys  = 10_000
	MaxBytes = 8 << 20
)

// ErrTooMuch is for an answer that cannot be split into pages.
var ErrTooMuch = fmt.Errorf("a query reads at most %d MiB at once", MaxBytes>>20)

// Request is for the first Limit keys of a state from one key until before another, which is empty for no end.
type Request struct {
	Store    string
	From, To string
	Limit    int
	// Top has those with the highest values come first.
	Top bool
}

// Ranking orders the values of a state.
type Ranking struct {
	Decode  func(store.Value) (store.Decoded, error)
	Compare func(a, b store.Decoded) int
}

// Answer has keys in order. Replicas send each other these as JSON.
type Answer struct {
	Keys []Key `json:"keys"`
	// More is set if it has left out some, which all come after the last.
	More    bool `json:"more,omitempty"`
	TooMuch bool `json:"too_much,omitempty"`
}

// Key is one with all of its entries.
type Key struct {
	Key     []byte        `json:"key"`
	Entries []store.Found `json:"entries"`
}

// Selection has the first keys so far.
type Selection struct {
	Request
	ranking *Ranking
	keys    *btree.BTreeG[*item]
	byKey   map[string]*item
	bytes   int
	// last, unless nil, is one after which none may be taken, since some have been left out there.
	last *item
	// keepsLast is set if that one itself may.
	keepsLast bool
}

type item struct {
	key     string
	rank    store.Decoded
	entries btree.Map[string, []byte]
	bytes   int
}

// New needs a ranking only for a request for the top.
func New(r Request, ranking *Ranking) (*Selection, error) {
	s := &Selection{Request: r, byKey: map[string]*item{}}
	if r.Limit < 1 || r.Limit > MaxKeys {
		return nil, fmt.Errorf("a query takes from 1 to %d keys at once, not %d", MaxKeys, r.Limit)
	} else if r.Top && ranking == nil {
		return nil, errors.New("state " + r.Store + " has no order among its values; declare one with state.Rank")
	} else if r.Top {
		s.ranking = ranking
	}
	s.keys = btree.NewBTreeGOptions(func(a, b *item) bool { return s.compare(a, b) < 0 }, btree.Options{NoLocks: true})
	return s, nil
}

func (s *Selection) compare(a, b *item) int {
	if s.ranking != nil {
		return cmp.Or(s.ranking.Compare(b.rank, a.rank), strings.Compare(a.key, b.key))
	}
	return strings.Compare(a.key, b.key)
}

// Add takes an entry, if its key is among the first. An entry that comes twice counts once.
func (s *Selection) Add(k store.Key, v store.Value) (err error) {
	if k.Record < s.From || s.To != "" && k.Record >= s.To {
		return nil
	}
	it := s.byKey[k.Record]
	if it != nil && s.ranking != nil {
		return nil
	} else if it == nil {
		if it, err = s.itemOf(k.Record, v); err != nil || s.beyond(it) {
			return err
		}
		s.byKey[it.key] = it
		s.keys.Set(it)
	}
	data, err := v.Encoded()
	if _, repeated := it.entries.Set(k.Field, data); !repeated {
		size := len(k.Record) + len(k.Field) + len(data) + 64
		it.bytes, s.bytes = it.bytes+size, s.bytes+size
	}
	for s.keys.Len() > s.Limit || s.bytes > MaxBytes {
		dropped, _ := s.keys.Max()
		s.cut(dropped, false)
	}
	return err
}

func (s *Selection) itemOf(key string, v store.Value) (it *item, err error) {
	if it = (&item{key: key}); s.ranking != nil {
		if it.rank, err = s.ranking.Decode(v); err != nil {
			err = fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", s.Store, key, err)
		}
	}
	return it, err
}

func (s *Selection) beyond(it *item) bool {
	if s.last == nil {
		return false
	}
	order := s.compare(it, s.last)
	return order > 0 || order == 0 && !s.keepsLast
}

// cut gives up all after an item, for good.
func (s *Selection) cut(at *item, keep bool) {
	if !s.beyond(at) {
		s.last, s.keepsLast = at, keep
	}
	for it, found := s.keys.Max(); found && s.beyond(it); it, found = s.keys.Max() {
		s.keys.Delete(it)
		delete(s.byKey, it.key)
		s.bytes -= it.bytes
	}
}

// Merge adds a partition's answer.
func (s *Selection) Merge(a Answer) error {
	if a.TooMuch {
		return ErrTooMuch
	}
	for i, key := range a.Keys {
		for _, e := range key.Entries {
			if err := s.Add(store.Key{Record: string(key.Key), Field: string(e.Field)}, store.Value{Data: e.Data}); err != nil {
				return err
			}
		}
		if a.More && i == len(a.Keys)-1 && len(key.Entries) > 0 {
			last, err := s.itemOf(string(key.Key), store.Value{Data: key.Entries[0].Data})
			if err != nil {
				return err
			}
			s.cut(last, true)
		}
	}
	return nil
}

// Answer returns the keys that are left.
func (s *Selection) Answer() (a Answer) {
	s.keys.Scan(func(it *item) bool {
		key := Key{Key: []byte(it.key)}
		it.entries.Scan(func(field string, data []byte) bool {
			key.Entries = append(key.Entries, store.Found{Field: []byte(field), Data: data})
			return true
		})
		a.Keys = append(a.Keys, key)
		return true
	})
	if a.More = s.last != nil; a.More && (len(a.Keys) == 0 || s.Top && len(a.Keys) < s.Limit) {
		return Answer{TooMuch: true}
	}
	return a
}
