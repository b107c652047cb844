package partition

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// agenda has a time for each of its lanes, and finds the earliest. Those of one moment come as they were set.
type agenda struct {
	byLane map[*lane]item
	queue  *btree.BTreeG[item]
	added  uint64
}

type item struct {
	at     time.Time
	lane   *lane
	number uint64
}

func newAgenda() agenda {
	less := func(a, b item) bool { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.number, b.number)) < 0 }
	return agenda{byLane: map[*lane]item{}, queue: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// set replaces a lane's time, which is zero for none.
func (a *agenda) set(l *lane, at time.Time) {
	if old, ok := a.byLane[l]; ok {
		a.queue.Delete(old)
		delete(a.byLane, l)
	}
	if !at.IsZero() {
		a.added++
		a.byLane[l] = item{at, l, a.added}
		a.queue.Set(a.byLane[l])
	}
}

// first has a zero time if the agenda is empty.
func (a *agenda) first() (first item) {
	if len(a.byLane) > 0 {
		first, _ = a.queue.Min()
	}
	return first
}
