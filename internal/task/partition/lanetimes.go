package partition

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// laneTimes has a time for each of its lanes, and finds the earliest. Those of one moment come as they were set.
type laneTimes struct {
	byLane map[*lane]item
	queue  *btree.BTreeG[item]
	added  uint64
}

type item struct {
	at     time.Time
	lane   *lane
	number uint64
}

func newLaneTimes() laneTimes {
	less := func(a, b item) bool { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.number, b.number)) < 0 }
	return laneTimes{byLane: map[*lane]item{}, queue: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// set replaces a lane's time, which is zero for none.
func (a *laneTimes) set(l *lane, at time.Time) {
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

// first has a zero time if there is none.
func (a *laneTimes) first() (first item) {
	if len(a.byLane) > 0 {
		first, _ = a.queue.Min()
	}
	return first
}
