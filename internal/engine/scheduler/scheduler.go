package scheduler

import (
	"hash/maphash"
	"iter"
)

// Order says which records of a partition share a lane.
type Order int

const (
	// ByKey gives each key a lane. Records without a key share one.
	ByKey Order = iota
	// ByPartition puts all records in one lane.
	ByPartition
	// Unordered gives each record a lane of its own.
	Unordered
)

// Scheduler hands out the lanes that are ready to run. The zero value is empty
// and ready to use.
type Scheduler[T any] struct {
	// turns holds exactly the partitions that have a ready lane.
	turns fifo[*Partition[T]]
	// spare holds lanes that have ended, for use again.
	spare []*Lane[T]
}

// Partition holds the lanes of one partition.
type Partition[T any] struct {
	scheduler *Scheduler[T]
	order     Order
	// keyed is by the key's hash. Keys that share one only wait for each other.
	keyed   map[uint64]*Lane[T]
	keyless *Lane[T]
	ready   fifo[*Lane[T]]
	running int
	halted  bool
}

// Lane is a queue of records that must not overlap. At any time it is ready,
// running (from Next until Done, Yield or Hold) or held (from Hold until Release).
type Lane[T any] struct {
	partition *Partition[T]
	key       uint64
	keyed     bool
	items     fifo[T]
}

// NewPartition adds an empty partition.
func (s *Scheduler[T]) NewPartition(order Order) *Partition[T] {
	return &Partition[T]{scheduler: s, order: order, keyed: map[uint64]*Lane[T]{}}
}

// Ready reports whether Next has a lane to give.
func (s *Scheduler[T]) Ready() bool { return s.turns.len() > 0 }

// Next starts a lane and returns it with its first item. Ready must be true.
func (s *Scheduler[T]) Next() (*Lane[T], T) {
	p := s.turns.pop()
	lane := p.ready.pop()
	if p.ready.len() > 0 {
		s.turns.push(p)
	}
	p.running++
	return lane, lane.items.first()
}

// Add queues an item. A nil key is no key; an empty one is a key like any other.
func (p *Partition[T]) Add(key []byte, item T) {
	keyed := p.order == ByKey && key != nil
	lane, hash := p.keyless, uint64(0)
	if keyed {
		hash = maphash.Bytes(seed, key)
		lane = p.keyed[hash]
	}
	if lane == nil {
		lane = p.scheduler.newLane()
		if lane.partition, lane.key, lane.keyed = p, hash, keyed; keyed {
			p.keyed[lane.key] = lane
		} else if p.order != Unordered {
			p.keyless = lane
		}
		p.offer(lane)
	}
	lane.items.push(item)
}

var seed = maphash.MakeSeed()

func (s *Scheduler[T]) newLane() *Lane[T] {
	if len(s.spare) == 0 {
		return new(Lane[T])
	}
	lane := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	return lane
}

// Halt stops the partition's lanes from starting, for good. Running ones may
// still be ended with Done or Hold.
func (p *Partition[T]) Halt() {
	p.halted = true
	p.ready = fifo[*Lane[T]]{}
	turns := &p.scheduler.turns
	for range turns.len() {
		if other := turns.pop(); other != p {
			turns.push(other)
		}
	}
}

// Running counts the partition's running lanes.
func (p *Partition[T]) Running() int { return p.running }

func (p *Partition[T]) offer(lane *Lane[T]) {
	if p.halted {
		return
	}
	if p.ready.len() == 0 {
		p.scheduler.turns.push(p)
	}
	p.ready.push(lane)
}

// Done removes the running item and lets the one behind it run.
func (l *Lane[T]) Done() {
	l.items.pop()
	l.Yield()
}

// Items yields a running lane's items in order, for a turn that takes several.
func (l *Lane[T]) Items() iter.Seq[T] { return l.items.all() }

// Remove takes items out of a running lane.
func (l *Lane[T]) Remove(finished func(T) bool) {
	for range l.items.len() {
		if item := l.items.pop(); !finished(item) {
			l.items.push(item)
		}
	}
}

// Yield ends a turn and lets the items that are left run. With none left, the lane
// must not be used again.
func (l *Lane[T]) Yield() {
	p := l.partition
	p.running--
	switch {
	case l.items.len() > 0:
		p.offer(l)
		return
	case l.keyed:
		delete(p.keyed, l.key)
	default:
		p.keyless = nil
	}
	// A lane that was once long would keep its room for good.
	if l.partition = nil; len(l.items.ring) <= 16 {
		p.scheduler.spare = append(p.scheduler.spare, l)
	}
}

// Hold keeps the running item first in its lane, and the lane from running.
func (l *Lane[T]) Hold() { l.partition.running-- }

// Release lets a held lane run its first item again.
func (l *Lane[T]) Release() { l.partition.offer(l) }
