package store

import (
	"slices"
	"sort"
)

// maxListed bounds a list, half of which an insert moves.
const maxListed = 64

// sorted has a value for each field, in their order. Most have a few, in one list. A B-tree would take several
// allocations for those, and leaves much garbage as it grows. The zero value is empty.
type sorted[V any] struct {
	first list[V]
	// more, unless nil, has the later lists. Neither they nor first are empty then.
	more *lists[V]
}

type lists[V any] struct {
	all []list[V]
	// count is that of their items.
	count int
}

type list[V any] []item[V]

type item[V any] struct {
	field string
	value V
}

// search returns the place of the first item from that field on. The library's search
// would copy an item and call a function for each step.
func (l list[V]) search(field string) (i int, found bool) {
	for end := len(l); i < end; {
		if middle := (i + end) / 2; l[middle].field < field {
			i = middle + 1
		} else {
			end = middle
		}
	}
	return i, i < len(l) && l[i].field == field
}

func (s *sorted[V]) len() int {
	if s.more == nil {
		return len(s.first)
	}
	return len(s.first) + s.more.count
}

// listOf returns the list that a field belongs in, and how many lie before it.
func (s *sorted[V]) listOf(field string) (_ *list[V], n int) {
	if s.more != nil {
		if n = sort.Search(len(s.more.all), func(i int) bool { return s.more.all[i][0].field > field }); n > 0 {
			return &s.more.all[n-1], n
		}
	}
	return &s.first, 0
}

// get returns the zero value for a field that has none.
func (s *sorted[V]) get(field string) (value V) {
	l, _ := s.listOf(field)
	if i, found := l.search(field); found {
		value = (*l)[i].value
	}
	return value
}

func (s *sorted[V]) set(field string, value V) {
	l, n := s.listOf(field)
	i, found := l.search(field)
	switch {
	case found:
		(*l)[i].value = value
	case len(*l) < maxListed:
		if *l = slices.Insert(*l, i, item[V]{field, value}); n > 0 {
			s.more.count++
		}
	default:
		// Fields that come in order leave full lists behind.
		at := min(max(i, maxListed/2), maxListed-1)
		tail := append(make(list[V], 0, maxListed), (*l)[at:]...)
		if *l = slices.Delete(*l, at, maxListed); s.more == nil {
			s.more = new(lists[V])
		}
		if s.more.all = slices.Insert(s.more.all, n, tail); n == 0 {
			s.more.count += len(tail)
		}
		s.set(field, value)
	}
}

func (s *sorted[V]) delete(field string) {
	l, n := s.listOf(field)
	i, found := l.search(field)
	if !found {
		return
	} else if *l = slices.Delete(*l, i, i+1); s.more == nil {
		return
	} else if n > 0 {
		s.more.count--
	}
	switch {
	case len(*l) > 0 && len(*l) <= cap(*l)/4:
		*l = slices.Clone(*l)
	case len(*l) > 0:
	case n > 0:
		s.more.all = slices.Delete(s.more.all, n-1, n)
	default:
		s.first, s.more.all[0], s.more.all = s.more.all[0], nil, s.more.all[1:]
		s.more.count -= len(s.first)
	}
	if len(s.more.all) == 0 {
		s.more = nil
	}
}

// keep deletes all other values.
func (s *sorted[V]) keep(wanted func(V) bool) {
	later := s.more
	if s.first, s.more = slices.DeleteFunc(s.first, func(i item[V]) bool { return !wanted(i.value) }), nil; later == nil {
		return
	}
	for _, l := range later.all {
		for _, i := range l {
			if wanted(i.value) {
				s.set(i.field, i.value)
			}
		}
	}
}

// ascend reports whether it has come to the end.
func (s *sorted[V]) ascend(from string, yield func(string, V) bool) (whole bool) {
	l, n := s.listOf(from)
	i, _ := l.search(from)
	for rest := (*l)[i:]; ; rest, n = s.more.all[n], n+1 {
		for i := range rest {
			if !yield(rest[i].field, rest[i].value) {
				return false
			}
		}
		if s.more == nil || n == len(s.more.all) {
			return true
		}
	}
}
