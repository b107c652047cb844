// Package sorter keeps the records that wait for their turn in time order. Past a limit in bytes it writes them to
// temporary files, in sorted runs that it merges as they are needed. Kafka has all of them, so no file outlives its process.
//
// It may import order and record. Whoever uses a [Space] or its queues guards them.
package sorter

import (
	"container/heap"
	"slices"

	"github.com/headwater/headwater/internal/order"
)

// Queue gives its entries back in the order of their positions.
type Queue struct {
	space *Space
	// held is a heap of the entries in memory, which take that many bytes.
	held  entries
	bytes int
	runs  runs
	// count and total are those of all entries.
	count, total int
}

// entryBytes is what an entry takes besides its record's [record.Record.Size].
const entryBytes = 200

func sizeOf(e *order.Entry) int { return entryBytes + e.Record.Size() }

// Len counts the entries.
func (q *Queue) Len() int { return q.count }

// Bytes is what all entries would take in memory.
func (q *Queue) Bytes() int { return q.total }

// Push adds an entry. Of one that is written to a file, Late, Now and Until are lost.
func (q *Queue) Push(e *order.Entry) {
	q.count, q.total = q.count+1, q.total+sizeOf(e)
	q.hold(e)
	q.space.makeRoom()
}

func (q *Queue) hold(e *order.Entry) {
	heap.Push(&q.held, e)
	q.account(sizeOf(e))
}

func (q *Queue) account(bytes int) { q.bytes, q.space.held = q.bytes+bytes, q.space.held+bytes }

// First returns nil if the queue is empty, or its space has failed.
func (q *Queue) First() *order.Entry {
	for len(q.runs) > 0 && q.space.err == nil && (len(q.held) == 0 || q.runs[0].from.Before(&q.held[0].Position)) {
		r := q.runs[0]
		e := q.space.read(r, q.space.Limit/(2*len(q.runs)))
		if e == nil {
			break
		}
		if q.hold(e); r.done() {
			q.space.release(heap.Pop(&q.runs).(*run))
		} else {
			heap.Fix(&q.runs, 0)
		}
	}
	if len(q.held) == 0 || q.space.err != nil {
		return nil
	}
	return q.held[0]
}

// Pop takes out the entry that First has just returned.
func (q *Queue) Pop() *order.Entry {
	e := heap.Pop(&q.held).(*order.Entry)
	q.count, q.total = q.count-1, q.total-sizeOf(e)
	q.account(-sizeOf(e))
	return e
}

// Close follows the last use of an empty queue.
func (q *Queue) Close() { delete(q.space.queues, q) }

// spill moves all that is in memory to a new run.
func (q *Queue) spill() {
	// A sorted list is still a heap.
	slices.SortFunc(q.held, func(a, b *order.Entry) int { return a.Compare(&b.Position) })
	if r := q.space.write(q.held); r != nil {
		heap.Push(&q.runs, r)
		q.held = nil
		q.account(-q.bytes)
	}
}

type entries []*order.Entry

func (h entries) Len() int           { return len(h) }
func (h entries) Less(i, j int) bool { return h[i].Before(&h[j].Position) }
func (h entries) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *entries) Push(e any)        { *h = append(*h, e.(*order.Entry)) }
func (h *entries) Pop() any          { return popLast(h) }

type runs []*run

func (h runs) Len() int           { return len(h) }
func (h runs) Less(i, j int) bool { return h[i].from.Before(&h[j].from) }
func (h runs) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)        { *h = append(*h, r.(*run)) }
func (h *runs) Pop() any          { return popLast(h) }

func popLast[S ~[]*E, E any](s *S) *E {
	n := len(*s) - 1
	last := (*s)[n]
	(*s)[n], *s = nil, (*s)[:n]
	return last
}
