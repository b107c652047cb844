package ledger

import "maps"

// Entry is an unfinished record's place in the ledger.
type Entry struct {
	offset     int64
	prev, next *Entry
}

// Ledger lists one partition's unfinished offsets. Every other offset below end
// is finished or holds no record, so gaps in the offsets cost nothing.
type Ledger struct {
	head, tail *Entry
	// awaited is the first entry inherited from the last owner whose record has
	// not been delivered yet. All entries after it are inherited too.
	awaited *Entry
	end     int64
	// listBytes is the encoded length of the list. Finishing an entry merges two
	// deltas and never lengthens it, so checking on delivery is enough.
	listBytes int
	// parked has, by a key's hash, the offset from which all of its records are unfinished,
	// whatever the list says.
	parked map[uint64]int64
	// Changelog is set once the partition is known to have written to its changelog.
	Changelog bool
	// Follows is set if the partition is read by the owner of the same partition of another topic.
	Follows bool
	// spare links finished entries, for use again.
	spare *Entry
}

// New returns a ledger in which nothing from offset on is finished.
func New(offset int64) *Ledger { return &Ledger{end: offset} }

// Restore resumes from a commit. Metadata that this package did not write for
// this very offset means that nothing is finished, and ours is false.
func Restore(offset int64, metadata string) (l *Ledger, ours bool) {
	c, ok := decode(offset, metadata)
	if !ok {
		return New(offset), false
	}
	l = &Ledger{end: c.end, parked: c.parked, Changelog: c.changelog, Follows: c.follows}
	for _, o := range c.unfinished {
		l.push(o)
	}
	l.awaited = l.head
	return l, true
}

// Fits reports whether the record at offset can be delivered without the risk
// of a commit whose metadata the broker would refuse. That leaves room to park a key.
func (l *Ledger) Fits(offset int64) bool {
	return offset < l.end || l.tail == nil || l.usedBytes()+parkedBytes+uvarintLen(offset-l.tail.offset) <= maxListBytes
}

// Deliver enters a record. Offsets must ascend and fit. The result is nil when
// an earlier owner finished the record.
func (l *Ledger) Deliver(offset int64) *Entry {
	l.Advance(offset)
	if e := l.awaited; e != nil && e.offset == offset {
		l.awaited = e.next
		return e
	}
	if offset < l.end {
		return nil
	}
	l.end = offset + 1
	return l.push(offset)
}

// Advance notes that no further record below position will be delivered: the
// offsets were markers, or were aborted, compacted or deleted. It reports
// whether the commit changed.
func (l *Ledger) Advance(position int64) (changed bool) {
	for e := l.awaited; e != nil && e.offset < position; e = l.awaited {
		l.awaited = e.next
		l.Finish(e)
		changed = true
	}
	if position > l.end {
		l.end = position
		changed = true
	}
	return changed
}

// Skip has all records below offset count as finished. It must precede the first delivery.
func (l *Ledger) Skip(offset int64) {
	l.Advance(offset)
	for key, from := range l.parked {
		l.parked[key] = max(from, offset)
	}
}

// Truncate forgets what a restored ledger knows from position on, because the
// log now holds other records there. It must precede the first delivery.
func (l *Ledger) Truncate(position int64) {
	for l.tail != nil && l.tail.offset >= position {
		l.Finish(l.tail)
	}
	l.awaited = l.head
	l.end = min(l.end, position)
	maps.DeleteFunc(l.parked, func(_ uint64, from int64) bool { return from >= position })
}

// Finish marks a delivered record as finished. The entry must not be used again.
func (l *Ledger) Finish(e *Entry) {
	l.listBytes -= e.deltaLen() + e.next.deltaLen()
	if e.prev != nil {
		e.prev.next = e.next
	} else {
		l.head = e.next
	}
	if e.next != nil {
		e.next.prev = e.prev
	} else {
		l.tail = e.prev
	}
	l.listBytes += e.next.deltaLen()
	e.prev, e.next, l.spare = nil, l.spare, e
}

// Finished reports whether the record at offset is, given the hash of its key.
func (l *Ledger) Finished(offset int64, key uint64) bool {
	if from, parked := l.parked[key]; offset >= l.end || parked && offset >= from {
		return false
	}
	e := l.head
	for e != nil && e.offset < offset {
		e = e.next
	}
	return e == nil || e.offset > offset
}

// Offset is the lowest unfinished offset, which is the one to commit.
func (l *Ledger) Offset() int64 {
	offset := l.Start()
	for _, from := range l.parked {
		offset = min(offset, from)
	}
	return offset
}

// End is the offset after the last one that the ledger knows of.
func (l *Ledger) End() int64 { return l.end }

// Start is where the next owner starts to read, except for the parked keys.
func (l *Ledger) Start() int64 {
	if l.head != nil {
		return l.head.offset
	}
	return l.end
}

// Metadata goes with [Ledger.Offset] in a commit. It is at most
// [MaxMetadataBytes] long.
func (l *Ledger) Metadata() string {
	// An unbroken run of unfinished records at the end need not be listed.
	end := l.end
	for e := l.tail; e != nil && e.offset == end-1; e = e.prev {
		end--
	}
	var unfinished []int64
	for e := l.head; e != nil && e.offset < end; e = e.next {
		unfinished = append(unfinished, e.offset)
	}
	return contents{l.Start(), end, unfinished, l.parked, l.Changelog, l.Follows}.encode()
}

func (l *Ledger) push(offset int64) *Entry {
	e := l.spare
	if e == nil {
		e = new(Entry)
	}
	l.spare = e.next
	e.offset, e.prev, e.next = offset, l.tail, nil
	if l.tail != nil {
		l.tail.next = e
	} else {
		l.head = e
	}
	l.tail = e
	l.listBytes += e.deltaLen()
	return e
}

func (e *Entry) deltaLen() int {
	if e == nil || e.prev == nil {
		return 0
	}
	return uvarintLen(e.offset - e.prev.offset)
}
