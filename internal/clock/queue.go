package clock

import (
	"hash/maphash"
	"iter"
	"time"
)

// Queue has a time for each of its keys, and finds the earliest. Those of one moment come as they
// were set. Its times must lie within 292 years of each other. The zero value is empty.
//
// It is a heap with a hash table of positions. A map in place of that would hold each key a second
// time, and so take more memory than the heap.
type Queue[K comparable] struct {
	// base is what the times count from, which keeps them small, and monotonic if they were.
	base time.Time
	heap []queued[K]
	// table has each key's index in the heap plus 1, in the first free slot from that of its hash.
	table []uint32
	sets  uint32
}

type queued[K comparable] struct {
	key   K
	after time.Duration
	// number counts the sets, and wraps around. slot is the key's in the table.
	number, slot uint32
}

func (e *queued[K]) before(other *queued[K]) bool {
	return e.after < other.after || e.after == other.after && int32(e.number-other.number) < 0
}

var seed = maphash.MakeSeed()

// Len counts the keys.
func (q *Queue[K]) Len() int { return len(q.heap) }

// Has reports whether the key has a time.
func (q *Queue[K]) Has(key K) bool { return len(q.heap) > 0 && q.table[q.slotOf(key)] != 0 }

// At is a key's time, or zero.
func (q *Queue[K]) At(key K) (at time.Time) {
	if q.Has(key) {
		at = q.base.Add(q.heap[q.table[q.slotOf(key)]-1].after)
	}
	return at
}

// Keys come in no order. The queue must not change meanwhile.
func (q *Queue[K]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) {
		for i := 0; i < len(q.heap) && yield(q.heap[i].key); i++ {
		}
	}
}

// First returns the key with the earliest time. The time is zero if there is none.
func (q *Queue[K]) First() (key K, at time.Time) {
	if len(q.heap) > 0 {
		key, at = q.heap[0].key, q.base.Add(q.heap[0].after)
	}
	return key, at
}

// Set replaces a key's time, which is zero for none.
func (q *Queue[K]) Set(key K, at time.Time) {
	if at.IsZero() {
		q.remove(key)
		return
	} else if len(q.heap) == 0 {
		q.base = at
	}
	if 4*len(q.heap) >= 3*len(q.table) {
		q.resize(max(8, 2*len(q.table)))
	}
	slot := q.slotOf(key)
	if q.sets++; q.table[slot] == 0 {
		q.heap = append(q.heap, queued[K]{key: key})
		q.table[slot] = uint32(len(q.heap))
	}
	i := int(q.table[slot]) - 1
	q.settle(i, queued[K]{q.heap[i].key, at.Sub(q.base), q.sets, slot})
}

func (q *Queue[K]) remove(key K) {
	if len(q.heap) == 0 {
		return
	}
	slot, n := q.slotOf(key), len(q.heap)-1
	i := int(q.table[slot]) - 1
	if i < 0 {
		return
	}
	q.free(slot)
	last := q.heap[n]
	if q.heap[n], q.heap = (queued[K]{}), q.heap[:n]; i < n {
		q.settle(i, last)
	}
	if len(q.table) > 1024 && 8*n < len(q.table) {
		q.heap = append([]queued[K](nil), q.heap...)
		q.resize(len(q.table) / 2)
	}
}

// settle replaces the entry at an index, and restores the heap's order.
func (q *Queue[K]) settle(i int, e queued[K]) {
	for ; i > 0 && e.before(&q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.put(i, q.heap[(i-1)/2])
	}
	for child := 2*i + 1; child < len(q.heap); i, child = child, 2*child+1 {
		if child+1 < len(q.heap) && q.heap[child+1].before(&q.heap[child]) {
			child++
		}
		if !q.heap[child].before(&e) {
			break
		}
		q.put(i, q.heap[child])
	}
	q.put(i, e)
}

func (q *Queue[K]) put(i int, e queued[K]) { q.heap[i], q.table[e.slot] = e, uint32(i+1) }

// wrap relies on the table's size, which is a power of two.
func (q *Queue[K]) wrap(slot uint32) uint32 { return slot & uint32(len(q.table)-1) }

func (q *Queue[K]) home(key K) uint32 { return q.wrap(uint32(maphash.Comparable(seed, key))) }

// slotOf returns the slot that a key has, or the free one that it would get.
func (q *Queue[K]) slotOf(key K) uint32 {
	slot := q.home(key)
	for q.table[slot] != 0 && q.heap[q.table[slot]-1].key != key {
		slot = q.wrap(slot + 1)
	}
	return slot
}

// free empties a slot, and moves up the keys that had to pass it.
func (q *Queue[K]) free(slot uint32) {
	for next := q.wrap(slot + 1); q.table[next] != 0; next = q.wrap(next + 1) {
		if e := &q.heap[q.table[next]-1]; q.wrap(next-q.home(e.key)) >= q.wrap(next-slot) {
			q.table[slot], e.slot, slot = q.table[next], slot, next
		}
	}
	q.table[slot] = 0
}

func (q *Queue[K]) resize(slots int) {
	q.table = make([]uint32, slots)
	for i, e := range q.heap {
		e.slot = q.slotOf(e.key)
		q.put(i, e)
	}
}
