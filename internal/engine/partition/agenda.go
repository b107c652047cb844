package partition

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// agenda has a time for each of its keys, and finds the earliest.
type agenda[K comparable] struct {
	byKey map[K]item[K]
	queue *btree.BTreeG[item[K]]
	added uint64
}

type item[K comparable] struct {
	at     time.Time
	key    K
	number uint64
}

// newAgenda orders the keys of one moment by tie, and then as they were set.
func newAgenda[K comparable](tie func(a, b K) int) agenda[K] {
	less := func(a, b item[K]) bool {
		return cmp.Or(a.at.Compare(b.at), tie(a.key, b.key), cmp.Compare(a.number, b.number)) < 0
	}
	return agenda[K]{byKey: map[K]item[K]{}, queue: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// set replaces a key's time, which is zero for none.
func (a *agenda[K]) set(key K, at time.Time) {
	if old, ok := a.byKey[key]; ok {
		a.queue.Delete(old)
		delete(a.byKey, key)
	}
	if !at.IsZero() {
		a.added++
		a.byKey[key] = item[K]{at, key, a.added}
		a.queue.Set(a.byKey[key])
	}
}

// first has a zero time if the agenda is empty.
func (a *agenda[K]) first() (first item[K]) {
	if len(a.byKey) > 0 {
		first, _ = a.queue.Min()
	}
	return first
}
