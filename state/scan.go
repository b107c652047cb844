package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/selection"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/listener"
)

// Range is a span of record keys, in the order of their bytes. The zero value has all keys.
type Range struct {
	// From is the first key, and To the one after the last, or empty for no end.
	From, To string
	// Limit is the most keys in a page, up to 10,000. Zero means 1,000.
	Limit int
}

// Page is the start of a [Range].
type Page[T any] struct {
	Entries []Entry[T]
	// Next is the rest of the range, or nil if this is all of it. A page is cut short at 8 MiB.
	Next *Range
}

// Entry is the state of one key.
type Entry[T any] struct {
	Key   string `json:"key"`
	Value T      `json:"value"`
}

// Scan returns the committed values of a range of keys, from all replicas. Like [Value.Query] it is for code outside the listener's
// handlers. A page never lacks a partition: if one has no answer within two seconds, the error is [ErrUnavailable].
//
// Each value was the committed one at some moment during the call, but not all at the same. Each call reads through the whole state.
func (v Value[T]) Scan(ctx context.Context, r Range) (Page[T], error) {
	return scan(ctx, v.handle, r, false, func(into *T, _ string, value T) error { *into = value; return nil })
}

// Scan returns the whole maps of a range of keys, as [Value.Scan] does values.
func (m Map[K, V]) Scan(ctx context.Context, r Range) (Page[map[K]V], error) {
	return scan(ctx, m.handle, r, false, func(into *map[K]V, field string, value V) error {
		if *into == nil {
			*into = map[K]V{}
		}
		k, err := changelog.ParseField[K](field)
		(*into)[k] = value
		return err
	})
}

// Rank gives the values of the state with that name an order, for [Value.Top]. The function is as cmp.Compare. It is
// declared, so that each replica can pick its own highest.
func Rank[T any](name string, compare func(a, b T) int) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		d.WithStore(name, func(s *plan.Store) {
			if compare == nil || !s.Single || s.Type != reflect.TypeFor[T]() || s.Ranking != nil {
				d.Errorf("state.Rank(%q) is for a state.Keep of the type that its function takes, and once", name)
			}
			s.Ranking = func(l *plan.Listener) *selection.Ranking { return rankingOf(plan.CodecOf[T](l, name), compare) }
		})
	})
}

func rankingOf[T any](codec *plan.TypedCodec[T], compare func(a, b T) int) *selection.Ranking {
	return &selection.Ranking{
		Decode: func(v store.Value) (store.Decoded, error) {
			if v.Data == nil {
				return v.Decoded, nil
			}
			value, _, err := codec.Unmarshal(v.Data)
			return &plan.Decoded[T]{Codec: codec, Value: value}, err
		},
		Compare: func(a, b store.Decoded) int { return compare(a.(*plan.Decoded[T]).Value, b.(*plan.Decoded[T]).Value) },
	}
}

// Top returns the n keys with the highest values by their [Rank], up to 10,000, highest first and among equals in the order
// of the keys. Otherwise it is as [Value.Scan].
func (v Value[T]) Top(ctx context.Context, n int) ([]Entry[T], error) {
	if n == 0 {
		return nil, nil
	}
	page, err := scan(ctx, v.handle, Range{Limit: n}, true, func(into *T, _ string, value T) error { *into = value; return nil })
	return page.Entries, err
}

// scan makes a T of each key's entries E.
func scan[T, E any](ctx context.Context, h handle, r Range, top bool, add func(into *T, field string, entry E) error) (page Page[T], _ error) {
	owner, err := ownerOf(ctx, h)
	if err != nil {
		return page, err
	}
	answer, err := owner.Scan(ctx, selection.Request{Store: h.store.Name, From: r.From, To: r.To, Limit: cmp.Or(r.Limit, 1000), Top: top})
	for _, key := range answer.Keys {
		e := Entry[T]{Key: string(key.Key)}
		for _, found := range key.Entries {
			entry, _, misfit := plan.CodecOf[E](owner.Listener, h.store.Name).Unmarshal(found.Data)
			if misfit = cmp.Or(misfit, add(&e.Value, string(found.Field), entry)); misfit != nil {
				return Page[T]{}, fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", h.store.Name, e.Key, misfit)
			}
		}
		if page.Entries = append(page.Entries, e); answer.More {
			page.Next = &Range{From: e.Key + "\x00", To: r.To, Limit: r.Limit}
		}
	}
	return page, err
}

// ownerOf returns the listener to query for a state.
func ownerOf(ctx context.Context, h handle) (owner topology.Owner, _ error) {
	if h.store == nil || h.env.Owners[h.store].Listener == nil {
		return owner, errors.New("state must be injected, and can be queried once the app has started")
	}
	owner = h.env.Owners[h.store]
	if c := call.From(ctx); c != nil && c.Listener() == owner.Listener {
		return owner, errors.New("a listener's handlers cannot query its state, since keys could wait for each other; read the record's own key with Get")
	}
	return owner, nil
}
