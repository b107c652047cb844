package scheduler

import "iter"

// fifo is a ring buffer whose capacity is a power of two.
type fifo[T any] struct {
	ring     []T
	start, n int
}

func (q *fifo[T]) len() int { return q.n }

func (q *fifo[T]) first() T { return q.ring[q.start] }

func (q *fifo[T]) grow() {
	if q.n == len(q.ring) {
		grown := make([]T, max(1, 2*q.n))
		copy(grown[copy(grown, q.ring[q.start:]):], q.ring[:q.start])
		q.ring, q.start = grown, 0
	}
}

func (q *fifo[T]) pushFront(v T) {
	q.grow()
	q.start = (q.start - 1) & (len(q.ring) - 1)
	q.ring[q.start] = v
	q.n++
}

func (q *fifo[T]) push(v T) {
	q.grow()
	q.ring[(q.start+q.n)&(len(q.ring)-1)] = v
	q.n++
}

func (q *fifo[T]) pop() T {
	var zero T
	v := q.ring[q.start]
	q.ring[q.start] = zero
	q.start = (q.start + 1) & (len(q.ring) - 1)
	q.n--
	return v
}

func (q *fifo[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := 0; i < q.n && yield(q.ring[(q.start+i)&(len(q.ring)-1)]); i++ {
		}
	}
}
