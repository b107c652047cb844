package store

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// These are about what a cell, a further slot, a slot's [more] and an entry take when empty.
	cellBytes, slotBytes, moreBytes, entryBytes = 300, 150, 200, 200
	// largeCell is the most that one counts as where its store is in memory.
	largeCell = 4 << 10
	// unfinished is the segment of a change that no journal has yet.
	unfinished = math.MaxUint64
)

// Cell is the state of one record key.
type Cell struct {
	of  *Cells
	key string
	// next and used belong to the eviction, under its lock. The rest is the user's while busy is set.
	next *Cell
	used bool
	busy atomic.Bool

	slots []*slot
	// writes are those that no journal has yet, and segment is the latest that has one of the cell's.
	writes  *writes
	segment uint64
	// bytes is what the entries take, counted what the cells' total has of that, and trimmed what was left by the last trim.
	bytes, counted, trimmed int

	firstSlots [1]*slot
	firstSlot  slot
}

// writes are lent to a cell while it is in use.
type writes struct{ list []write }

var spareWrites = sync.Pool{New: func() any { return new(writes) }}

// write is a change to an entry, with what it has replaced.
type write struct {
	slot  *slot
	entry *entry
	old   version
	// wasAbsent is set if the changelog is known to lack the entry.
	wasAbsent bool
}

func (c *Cell) slot(name string) *slot {
	for _, s := range c.slots {
		if s.name == name {
			return s
		}
	}
	s := &c.firstSlot
	if len(c.slots) > 0 {
		s, c.bytes = new(slot), c.bytes+slotBytes
	}
	s.cell, s.name, s.count, c.slots = c, name, -1, append(c.slots, s)
	return s
}

// Get returns an entry of the state with that name.
func (c *Cell) Get(name, field string) (Value, error) {
	e, err := c.slot(name).load(field)
	if e == nil {
		return Value{}, err
	}
	return e.value(), nil
}

// Remember keeps the decoded form of an entry, unless that has changed since it was read.
func (c *Cell) Remember(name, field string, v Value) {
	if e := c.slot(name).find(field); e != nil && e.Decoded == nil && len(e.Data) > 0 && len(v.Data) > 0 && &e.Data[0] == &v.Data[0] {
		e.Decoded, e.decodedHere = v.Decoded, true
	}
}

// ForgetDecoded has the entries of a map decoded anew, in case a handler has changed one in place.
func (c *Cell) ForgetDecoded(name string) {
	s := c.slot(name)
	for e := range s.all() {
		if e.Data != nil {
			e.Decoded = nil
		}
	}
	if cs := c.of; cs.KeepsDecoded {
		cs.coldMu.Lock()
		defer cs.coldMu.Unlock()
		// A store in memory cannot fail.
		n, _ := cs.cold.Len(s.keyOf(""))
		entries, _ := cs.cold.Page(s.keyOf(""), make([]Entry, 0, n+1))
		for _, e := range entries {
			if e.Data != nil {
				cs.cold.Put(s.keyOf(e.Field), Value{Data: e.Data})
			}
		}
	}
}

// Put changes an entry, or with a zero value deletes it. A value with no Data is encoded when it is
// committed, to size bytes at most.
func (c *Cell) Put(name, field string, v Value, size int) error {
	s := c.slot(name)
	e := s.find(field)
	known := e != nil || s.covers(field)
	if !known && s.count >= 0 {
		var err error
		if e, err = s.load(field); err != nil {
			return err
		}
		known = true
	}
	if absent := known && (e == nil || !e.exists()); absent && !v.Exists() {
		return nil
	} else if e == nil {
		e = s.newEntry(field)
	}
	if c.writes == nil {
		c.writes = spareWrites.Get().(*writes)
	}
	c.writes.list = append(c.writes.list, write{s, e, e.version, known && !e.exists() && !e.unstored(c.of)})
	s.set(e, version{v.Data, v.Decoded, size, unfinished})
	if e.decodedHere = true; !known {
		e.blind = true
	}
	return nil
}

// Writes counts the changes that [Cell.Undo] can take back.
func (c *Cell) Writes() int {
	if c.writes == nil {
		return 0
	}
	return len(c.writes.list)
}

// Written visits once each entry that the changes after the first n have touched, with the name of its state.
func (c *Cell) Written(n int, visit func(string, Entry) bool) {
	if c.Writes() == n {
		return
	}
	seen := map[*entry]bool{}
	for _, w := range c.writes.list[n:] {
		if !seen[w.entry] && !visit(w.slot.name, Entry{Field: w.entry.field, Value: w.entry.value()}) {
			return
		}
		seen[w.entry] = true
	}
}

// Undo takes back all but the first n changes.
func (c *Cell) Undo(n int) {
	if c.writes == nil {
		return
	}
	for _, w := range slices.Backward(c.writes.list[n:]) {
		if w.slot.set(w.entry, w.old); w.entry.blind && w.old.segment == 0 && !w.entry.exists() {
			w.slot.forget(w.entry)
		}
	}
	c.writes.list = slices.Delete(c.writes.list, n, len(c.writes.list))
}

// Page appends to an empty page, up to its capacity, the entries of the state with that name, in the
// order of their fields from one on. A page that is not full is the last.
func (c *Cell) Page(name, from string, page []Entry) ([]Entry, error) {
	return c.slot(name).page(from, page)
}

// First returns the first such entry, or one that does not exist.
func (c *Cell) First(name, from string) (Entry, error) {
	var room [1]Entry
	_, err := c.slot(name).page(from, room[:0])
	return room[0], err
}

// Len counts the entries of the state with that name.
func (c *Cell) Len(name string) (int, error) { return c.slot(name).len() }

// Unstored reports whether the cell has a change that is not committed.
func (c *Cell) Unstored() bool { return c.Writes() > 0 || c.segment > c.of.stored.Load() }

// Release ends a use of the cell that has left no change.
func (c *Cell) Release() {
	c.trim()
	bytes := cellBytes + len(c.key) + c.bytes
	if c.of.CellBytes == 0 {
		bytes = min(bytes, largeCell)
	}
	if bytes != c.counted {
		c.of.bytes.Add(int64(bytes - c.counted))
		c.counted = bytes
	}
	c.busy.Store(false)
}

// trim drops the entries that the store has, once the cell has outgrown its limit.
func (c *Cell) trim() {
	if limit := c.of.CellBytes; limit > 0 && c.bytes > max(limit, 2*c.trimmed) {
		for _, s := range c.slots {
			s.dropStored()
		}
		c.trimmed = c.bytes
	}
}
