package scheduler

import "iter"

// Scheduler holds the lanes of one partition. The zero value is empty.
type Scheduler[T any] struct {
	lanes map[uint64]*Lane[T]
	ready fifo[*Lane[T]]
	// spare holds lanes that have ended, for use again.
	spare []*Lane[T]
}

// Lane is a queue of items that must not overlap. It is either ready, or held: from Next or Hold
// until Release.
type Lane[T any] struct {
	ID    uint64
	items fifo[T]
}

// Add queues an item in the lane with that id, and returns the lane.
func (s *Scheduler[T]) Add(id uint64, item T) *Lane[T] {
	lane := s.lanes[id]
	if lane == nil {
		lane = s.Hold(id)
		s.ready.push(lane)
	}
	lane.items.push(item)
	return lane
}

// Hold makes a lane that is empty and held. There must be none with that id.
func (s *Scheduler[T]) Hold(id uint64) (lane *Lane[T]) {
	if n := len(s.spare); n > 0 {
		lane, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		lane = new(Lane[T])
	}
	if s.lanes == nil {
		s.lanes = map[uint64]*Lane[T]{}
	}
	lane.ID, s.lanes[id] = id, lane
	return lane
}

// Lane returns nil if there is none with that id.
func (s *Scheduler[T]) Lane(id uint64) *Lane[T] { return s.lanes[id] }

// Len counts the lanes.
func (s *Scheduler[T]) Len() int { return len(s.lanes) }

// Ready counts the lanes that Next has to give.
func (s *Scheduler[T]) Ready() int { return s.ready.len() }

// Next holds the lane that has been ready longest. There must be one.
func (s *Scheduler[T]) Next() *Lane[T] { return s.ready.pop() }

// Release makes a held lane ready. One that is empty ends, and must not be used again.
func (s *Scheduler[T]) Release(lane *Lane[T]) {
	if lane.items.len() > 0 {
		s.ready.push(lane)
		return
	}
	// A lane that was once long would keep its room for good.
	if delete(s.lanes, lane.ID); len(lane.items.ring) <= 16 {
		s.spare = append(s.spare, lane)
	}
}

// Len counts the items.
func (l *Lane[T]) Len() int { return l.items.len() }

// First returns the first item, which there must be.
func (l *Lane[T]) First() T { return l.items.first() }

// Items yields the items in order.
func (l *Lane[T]) Items() iter.Seq[T] { return l.items.all() }

// Pop takes the first item out of a held lane.
func (l *Lane[T]) Pop() T { return l.items.pop() }

// PushFront puts an item first in a held lane.
func (l *Lane[T]) PushFront(item T) { l.items.pushFront(item) }
