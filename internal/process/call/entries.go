package call

import (
	"iter"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/store"
)

const maxPage = 128

var pages = sync.Pool{New: func() any { return new([maxPage]store.Entry) }}

// each visits the entries in order, starting at a field, and reads that many at first. The visits may change them.
func (s State[V]) each(field string, limit int, visit func(*store.Entry) bool) {
	room := pages.Get().(*[maxPage]store.Entry)
	defer pages.Put(room)
	for ; ; limit = min(4*limit, maxPage) {
		before, cell := s.Call.changes.Load(), s.Call.use()
		if cell == nil {
			return
		}
		page, err := cell.Page(s.Name, field, room[:0:limit])
		s.Call.done(err)
		for i := range page {
			e := &page[i]
			if s.Call.changes.Load() != before {
				e.Value = s.Stored(e.Field)
			}
			if e.Exists() && !visit(e) {
				return
			}
		}
		if len(page) < limit {
			return
		}
		field = page[limit-1].Field + "\x00"
	}
}

// First returns the first field from that one on, or the empty one.
func (s State[V]) First(from string) string {
	cell := s.Call.use()
	if cell == nil {
		return ""
	}
	found, err := cell.First(s.Name, from)
	s.Call.done(err)
	return found.Field
}

// From yields the entries in order, starting at a field. The loop may change them.
func (s State[V]) From(field string) iter.Seq2[string, store.Value] {
	return func(yield func(string, store.Value) bool) {
		// Many such loops stop at the first entry.
		s.each(field, 2, func(e *store.Entry) bool { return yield(e.Field, e.Value) })
	}
}

// All visits the entries with their values. To keep a long loop quick, those are the cell's own
// where it has them decoded. If the call fails they are decoded anew, in case it has changed one.
func (s State[V]) All(visit func(field string, value *V) bool) {
	lent := s.Codec.Unshare == nil
	s.each("", maxPage, func(e *store.Entry) bool {
		if e.Decoded == nil {
			e.Value = s.remember(e.Field, e.Value)
		}
		decoded, kept := e.Decoded.(*plan.Decoded[V])
		if !kept {
			return visit(e.Field, new(s.Decode(e.Field, e.Value)))
		} else if !lent && s.Call.use() != nil {
			if held := s.Call.holding(); !slices.Contains(held.lent, s.Name) {
				held.lent = append(held.lent, s.Name)
			}
			lent = true
			s.Call.done(nil)
		}
		return visit(e.Field, &decoded.Value)
	})
}
