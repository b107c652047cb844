package clock

import (
	"iter"
	"maps"
	"time"
)

// Queue has a time for each of its keys, and finds the earliest. Those of one moment come as they
// were set. Its times must lie within 292 years of each other. The zero value is empty.
//
// Moving a time leaves the old one in the heap until it comes to the top, or the stale ones are many.
type Queue[K comparable] struct {
	// base is what the times count from, which keeps them small, and monotonic if they were.
	base time.Time
	due  map[K]due
	heap []queued[K]
	sets uint64
}

type due struct {
	after  time.Duration
	number uint64
}

type queued[K comparable] struct {
	due
	key K
}

func (d due) before(other due) bool {
	return d.after < other.after || d.after == other.after && d.number < other.number
}

// Len counts the keys.
func (q *Queue[K]) Len() int { return len(q.due) }

// Has reports whether the key has a time.
func (q *Queue[K]) Has(key K) bool { _, has := q.due[key]; return has }

// At is a key's time, or zero.
func (q *Queue[K]) At(key K) (at time.Time) {
	if d, has := q.due[key]; has {
		at = q.base.Add(d.after)
	}
	return at
}

// Keys come in no order.
func (q *Queue[K]) Keys() iter.Seq[K] { return maps.Keys(q.due) }

// Set replaces a key's time, which is zero for none.
func (q *Queue[K]) Set(key K, at time.Time) {
	if at.IsZero() {
		delete(q.due, key)
	} else {
		if len(q.due) == 0 {
			if q.base = at; q.due == nil {
				q.due = map[K]due{}
			}
		}
		q.sets++
		d := due{at.Sub(q.base), q.sets}
		q.due[key] = d
		q.push(queued[K]{d, key})
	}
	if len(q.heap) > len(q.due)+len(q.due)/2+16 {
		clear(q.heap)
		q.heap = q.heap[:0]
		for key, d := range q.due {
			q.push(queued[K]{d, key})
		}
	}
}

// First returns the key with the earliest time. The time is zero if there is none.
func (q *Queue[K]) First() (key K, at time.Time) {
	for len(q.heap) > 0 {
		if top := q.heap[0]; q.due[top.key] == top.due {
			return top.key, q.base.Add(top.after)
		}
		q.pop()
	}
	return key, at
}

// push and pop are those of container/heap, which would allocate for each.
func (q *Queue[K]) push(e queued[K]) {
	i := len(q.heap)
	for q.heap = append(q.heap, e); i > 0 && e.before(q.heap[(i-1)/2].due); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = e
}

func (q *Queue[K]) pop() {
	n, i := len(q.heap)-1, 0
	last := q.heap[n]
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && q.heap[child+1].before(q.heap[child].due) {
			child++
		}
		if !q.heap[child].before(last.due) {
			break
		}
		q.heap[i] = q.heap[child]
	}
	q.heap[i] = last
	q.heap[n], q.heap = queued[K]{}, q.heap[:n]
}
