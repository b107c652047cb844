package store

import (
	"iter"
	"sync"
)

// loadAtOnce is how many entries a scan takes from the store with one read.
const loadAtOnce = 128

var pages = sync.Pool{New: func() any { return new([loadAtOnce]Entry) }}

// slot is what a cell has of the state of one name. That need not be all of it.
type slot struct {
	cell *Cell
	name string
	// single is the entry with an empty field, which is all that most slots have. It counts if hasSingle is set.
	single    entry
	hasSingle bool
	// count is the number of entries, here and in the store, or -1.
	count int32
	// more is nil until an entry with a field is used.
	*more
}

type more struct {
	// live has the other entries that exist. deleted has those that the store may still have.
	live, deleted sorted[*entry]
	// swept is how many were left in deleted when it was last cleaned up.
	swept int
	// If scanned is set, no entry is missing from the field from on: up to to or, if that is empty, at all.
	scanned  bool
	from, to string

	// firstLive is the first room of live.
	firstLive [2]item[*entry]
}

type entry struct {
	field string
	version
	// change is the latest that a journal has.
	change *Change
	// decodedHere is set if the store lacks the decoded value. blind is set if the entry was first written without being read.
	decodedHere, blind bool
}

// version is an entry's content, with the segment of the journal that has it.
type version struct {
	Data    []byte
	Decoded Decoded
	size    int
	segment uint64
}

func (v *version) value() Value { return Value{Data: v.Data, Decoded: v.Decoded} }

func (v *version) exists() bool { return v.Data != nil || v.Decoded != nil }

func (e *entry) unstored(in *Cells) bool { return e.segment > in.stored.Load() }

// bytes counts the decoded value as large as the encoded one.
func (e *entry) bytes() int {
	if !e.exists() {
		return 0
	}
	return entryBytes + len(e.field) + 2*e.size
}

func (s *slot) keyOf(field string) Key { return Key{Store: s.name, Record: s.cell.key, Field: field} }

func (s *slot) covers(field string) bool {
	return s.more != nil && s.scanned && s.from <= field && (s.to == "" || field < s.to)
}

// find returns nil if the slot has no word of the entry.
func (s *slot) find(field string) *entry {
	if field == "" {
		if s.hasSingle {
			return &s.single
		}
		return nil
	} else if s.more == nil {
		return nil
	} else if e := s.live.get(field); e != nil {
		return e
	}
	return s.deleted.get(field)
}

func (s *slot) newEntry(field string) *entry {
	if field != "" {
		s.grow()
		return &entry{field: field}
	}
	s.single, s.hasSingle = entry{}, true
	return &s.single
}

func (s *slot) grow() {
	if s.more == nil {
		s.more = new(more)
		s.live.first = s.firstLive[:0]
		s.cell.bytes += moreBytes
	}
}

// load may return nil for an entry that does not exist.
func (s *slot) load(field string) (*entry, error) {
	if e := s.find(field); e != nil || s.covers(field) {
		return e, nil
	}
	v, err := s.cell.of.Stored(s.keyOf(field))
	if err != nil || !v.Exists() && field != "" {
		return nil, err
	}
	return s.adopt(field, v), nil
}

// adopt takes an entry from the store.
func (s *slot) adopt(field string, v Value) *entry {
	e := s.newEntry(field)
	if e.version = (version{Data: v.Data, Decoded: v.Decoded, size: len(v.Data)}); field != "" {
		s.live.set(field, e)
	}
	s.cell.bytes += e.bytes()
	return e
}

func (s *slot) set(e *entry, v version) {
	existed, before := e.exists(), e.bytes()
	e.version = v
	s.cell.bytes += e.bytes() - before
	exists := e.exists()
	if s.count >= 0 && exists && !existed {
		s.count++
	} else if s.count >= 0 && existed && !exists {
		s.count--
	}
	switch {
	case e.field == "" || exists && existed:
	case exists:
		s.deleted.delete(e.field)
		s.live.set(e.field, e)
	default:
		s.live.delete(e.field)
		s.noteDeleted(e)
	}
}

func (s *slot) noteDeleted(e *entry) {
	if s.deleted.len() > 2*s.swept+2 {
		s.deleted.keep(func(old *entry) bool { return old.unstored(s.cell.of) })
		s.swept = s.deleted.len()
	}
	s.deleted.set(e.field, e)
}

// forget has the store asked again for an entry that does not exist here.
func (s *slot) forget(e *entry) {
	if s.count = -1; e.field == "" {
		s.hasSingle = false
	}
	if s.more != nil {
		s.scanned = false
		s.deleted.delete(e.field)
	}
}

// all yields the entries that the slot has, of which the first may not exist.
func (s *slot) all() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if (!s.hasSingle || yield(&s.single)) && s.more != nil {
			s.live.ascend("", func(_ string, e *entry) bool { return yield(e) })
		}
	}
}

// dropStored keeps only the changes.
func (s *slot) dropStored() {
	if s.more == nil {
		return
	}
	s.scanned = false
	s.live.keep(func(e *entry) bool {
		unstored := e.unstored(s.cell.of)
		if !unstored {
			s.cell.bytes -= e.bytes()
		}
		return unstored
	})
}

func (s *slot) page(from string, page []Entry) ([]Entry, error) {
	for len(page) < cap(page) {
		if !s.covers(from) {
			if err := s.scan(from); err != nil {
				return nil, err
			}
		}
		if from == "" && s.hasSingle && s.single.exists() {
			page = append(page, Entry{"", s.single.value()})
		}
		s.live.ascend(from, func(field string, e *entry) bool {
			if len(page) == cap(page) || s.to != "" && field >= s.to {
				return false
			}
			page = append(page, Entry{field, e.value()})
			return true
		})
		if from = s.to; from == "" {
			break
		}
	}
	return page, nil
}

// scan loads the store's next entries from a field on.
func (s *slot) scan(from string) error {
	s.grow()
	s.cell.trim()
	cs := s.cell.of
	room := pages.Get().(*[loadAtOnce]Entry)
	defer pages.Put(room)
	cs.coldMu.Lock()
	page, err := cs.cold.Page(s.keyOf(from), room[:0])
	cs.coldMu.Unlock()
	if err != nil {
		return err
	}
	for _, found := range page {
		if s.find(found.Field) == nil {
			s.adopt(found.Field, found.Value)
		}
	}
	to := ""
	if len(page) == cap(page) {
		to = page[len(page)-1].Field + "\x00"
	}
	if !s.scanned || s.to != from || from == "" {
		s.from = from
	}
	s.scanned, s.to = true, to
	return nil
}

// len asks the store once, and from then on follows the changes.
func (s *slot) len() (int, error) {
	if s.count >= 0 {
		return int(s.count), nil
	}
	s.grow()
	cs := s.cell.of
	cs.coldMu.Lock()
	defer cs.coldMu.Unlock()
	n, err := cs.cold.Len(s.keyOf(""))
	correct := func(e *entry) {
		if err != nil || !e.unstored(cs) {
			return
		}
		var stored Value
		if stored, err = cs.cold.Get(s.keyOf(e.field)); stored.Exists() {
			n--
		}
		if e.exists() {
			n++
		}
	}
	for e := range s.all() {
		correct(e)
	}
	s.deleted.ascend("", func(_ string, e *entry) bool { correct(e); return true })
	if err == nil {
		s.count = int32(n)
	}
	return n, err
}
