package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Journal lists a partition's changes until they are committed. It is made of segments, between
// which a commit can cut. Within one, an entry has one change, however often it is written.
// The zero value is empty.
type Journal struct {
	changes []*Change
	// closed is the number of the last segment that has ended, and start where the next begins.
	closed uint64
	start  int
	// spare, unless nil, is a change that has come to nothing.
	spare *Change
	// Count and Bytes are those of all changes.
	Count, Bytes int
}

// Change is an entry's content at the end of a segment.
type Change struct {
	slot  *slot
	field string
	version
	// later is the entry's next change, if this one was not committed by then.
	later *Change
	// index is its place in its segment, until that ends. created is set if the changelog lacks the entry.
	index   int32
	created bool
}

// keyBytes bounds what a changelog's key has besides its parts, and framing what a record has.
var keyBytes, framing = len(Key{}.Bytes()) + 10, new(record.Out).Size()

// SizeOf bounds that of an entry's changelog record, given that of its value.
func SizeOf(name string, key int, field string, value int) int {
	return framing + keyBytes + len(name) + key + len(field) + value
}

func (c *Change) bytes() int { return SizeOf(c.slot.name, len(c.slot.cell.key), c.field, c.size) }

// Add takes a cell's changes, ends its use, and reports whether it had any.
func (j *Journal) Add(c *Cell) (changed bool) {
	defer c.Release()
	lent, segment := c.writes, j.closed+1
	if lent == nil {
		return false
	}
	for _, w := range lent.list {
		if e := w.entry; e.segment == unfinished {
			e.segment, c.segment, changed = segment, segment, true
			j.add(w)
		}
	}
	if c.writes = nil; cap(lent.list) <= 1024 {
		clear(lent.list)
		lent.list = lent.list[:0]
		spareWrites.Put(lent)
	}
	return changed
}

func (j *Journal) add(w write) {
	e, last := w.entry, w.entry.change
	if last != nil && last.segment == e.segment {
		j.Bytes += e.size - last.size
		last.version = e.version
	} else {
		if e.change, j.spare = j.spare, nil; e.change == nil {
			e.change = new(Change)
		}
		*e.change = Change{slot: w.slot, field: e.field, version: e.version, index: int32(len(j.changes) - j.start), created: w.wasAbsent}
		if last != nil && last.segment > w.slot.cell.of.stored.Load() {
			last.later = e.change
		}
		j.changes, j.Count, j.Bytes = append(j.changes, e.change), j.Count+1, j.Bytes+e.change.bytes()
	}
	if e.change.created && !e.exists() {
		j.remove(e.change)
		if e.change, e.segment = nil, 0; e.field != "" {
			w.slot.deleted.delete(e.field)
		}
	}
}

// remove is for the change of an entry that has come and gone within the open segment.
func (j *Journal) remove(c *Change) {
	n := len(j.changes) - 1
	moved := j.changes[n]
	j.changes[j.start+int(c.index)], moved.index = moved, c.index
	j.changes[n], j.changes, j.spare = nil, j.changes[:n], c
	j.Count, j.Bytes = j.Count-1, j.Bytes-c.bytes()
}

// Close ends the current segment, and returns its number.
func (j *Journal) Close() uint64 {
	j.closed, j.start = j.closed+1, len(j.changes)
	return j.closed
}

// Through returns each entry's last change up to the end of a segment. They no longer change.
func (j *Journal) Through(segment uint64) Changes {
	all := Changes{list: make([]*Change, 0, j.start), segment: segment}
	for _, c := range j.changes[:j.start] {
		if c.segment > segment {
			break
		} else if c.later == nil || c.later.segment > segment {
			all.list = append(all.list, c)
		}
	}
	return all
}

// Committed drops the changes that Kafka now has.
func (j *Journal) Committed(done Changes) {
	n := 0
	for ; n < j.start && j.changes[n].segment <= done.segment; n++ {
		j.Count, j.Bytes = j.Count-1, j.Bytes-j.changes[n].bytes()
	}
	if j.changes, j.start = slices.Delete(j.changes, 0, n), j.start-n; cap(j.changes) > 4*(n+len(j.changes)) {
		j.changes = slices.Clone(j.changes)
	}
}

// Changes are those of one commit.
type Changes struct {
	list    []*Change
	segment uint64
}

// Len counts them.
func (all Changes) Len() int { return len(all.list) }

// Encode returns their changelog records.
func (all Changes) Encode(topic *record.Topic, partition int32) ([]*record.Out, error) {
	slab, outs := make([]record.Out, len(all.list)), make([]*record.Out, len(all.list))
	for i, c := range all.list {
		data, err := c.value().Encoded()
		if err != nil {
			return nil, fmt.Errorf("encoding state %s: %w", c.slot.name, err)
		}
		slab[i] = record.Out{Topic: topic, Partition: partition, Key: c.slot.keyOf(c.field).Bytes(), Value: data, Change: true}
		outs[i] = &slab[i]
	}
	return outs, nil
}

// Committed gives the store the changes of a transaction that began after since. The records start
// with those of [Changes.Encode].
func (cs *Cells) Committed(all Changes, outs []*record.Out, since time.Time) {
	const atOnce = 64
	for i := 0; i < len(all.list); i += atOnce {
		cs.coldMu.Lock()
		for k, c := range all.list[i:min(i+atOnce, len(all.list))] {
			cs.cold.Put(c.slot.keyOf(c.field), Value{Data: outs[i+k].Value, Change: outs[i+k]})
		}
		cs.coldMu.Unlock()
	}
	cs.cold.Committed(outs, since)
	cs.stored.Store(all.segment)
	cs.shrink()
}
