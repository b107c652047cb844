package store

import (
	"sync"
	"sync/atomic"
)

// Cells is a partition's state as its handlers see it. Each key in use has a [Cell] with its values
// decoded, and with its changes until they are committed. All else is in a [Store], which so has
// only what Kafka has.
type Cells struct {
	Limits
	// stored is the last segment of the [Journal] that the store has.
	stored atomic.Uint64
	// bytes is what the cells take, as far as those in use have said.
	bytes atomic.Int64

	// coldMu is held to use the store, which takes one user for each key.
	coldMu sync.Mutex
	cold   Store

	mu    sync.Mutex
	byKey map[string]*Cell
	// oldest and newest are the ends of the list in which cells wait to be evicted.
	oldest, newest *Cell
	// rest counts the openings that are to evict nothing.
	rest int
}

// Limits say how much of a partition's state is kept in cells.
type Limits struct {
	// Bytes bounds the cells that have no uncommitted change.
	Bytes int
	// CellBytes, unless 0, bounds one of them. Otherwise the store is in memory too, and a large cell counts as a small one.
	CellBytes int
	// KeepsDecoded is set if the store has room for decoded values.
	KeepsDecoded bool
}

// NewCells takes a store that has been restored.
func NewCells(cold Store, limits Limits) *Cells {
	return &Cells{Limits: limits, cold: cold, byKey: map[string]*Cell{}}
}

// Stored returns an entry that no handler changes.
func (cs *Cells) Stored(k Key) (Value, error) {
	cs.coldMu.Lock()
	defer cs.coldMu.Unlock()
	return cs.cold.Get(k)
}

// Open returns a key's cell, for one user at a time. That ends with [Journal.Add] or [Cell.Release].
func (cs *Cells) Open(key []byte) *Cell {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byKey[string(key)]
	if c == nil {
		c = &Cell{of: cs, key: string(key)}
		c.slots = c.firstSlots[:0]
		cs.byKey[c.key] = c
		cs.queue(c)
	} else {
		c.used = true
	}
	c.busy.Store(true)
	// The cells that wait for a commit can be most of them, and shrink sees to those.
	if cs.rest--; cs.rest < 0 && cs.evict(2) == 2 {
		cs.rest = 15
	}
	return c
}

// evict returns how many of its tries have met a cell that waits for a commit. It needs the lock.
func (cs *Cells) evict(tries int) (unstored int) {
	for ; tries > 0 && cs.oldest != nil && cs.bytes.Load() > int64(cs.Bytes); tries-- {
		if cs.evictOldest() {
			unstored++
		}
	}
	return unstored
}

// shrink follows a commit, which has let cells go that were over the limit. It takes the lock in
// short turns, and looks at each cell twice at most.
func (cs *Cells) shrink() {
	const atOnce = 64
	cs.mu.Lock()
	tries := 2 * len(cs.byKey)
	cs.mu.Unlock()
	for ; tries > 0 && cs.bytes.Load() > int64(cs.Bytes); tries -= atOnce {
		cs.mu.Lock()
		cs.evict(atOnce)
		cs.mu.Unlock()
	}
}

func (cs *Cells) queue(c *Cell) {
	if c.next = nil; cs.newest == nil {
		cs.oldest = c
	} else {
		cs.newest.next = c
	}
	cs.newest = c
}

// evictOldest gives a cell that has been used since its last turn here another.
func (cs *Cells) evictOldest() (unstored bool) {
	c := cs.oldest
	if cs.oldest = c.next; c.next == nil {
		cs.newest = nil
	}
	busy := c.busy.Load()
	if unstored = !busy && c.Unstored(); busy || unstored || c.used {
		c.used = false
		cs.queue(c)
		return unstored
	}
	delete(cs.byKey, c.key)
	c.next = nil
	if cs.bytes.Add(-int64(c.counted)); cs.KeepsDecoded {
		cs.coldMu.Lock()
		defer cs.coldMu.Unlock()
		for _, s := range c.slots {
			for e := range s.all() {
				if e.decodedHere && e.Decoded != nil {
					cs.cold.Put(s.keyOf(e.field), Value{Data: e.Data, Decoded: e.Decoded})
				}
			}
		}
	}
	return false
}
