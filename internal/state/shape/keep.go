package shape

import (
	"bytes"
	"slices"

	"github.com/goccy/go-json"
)

// Rewrite is an entry, or a part of one, on its way through a handler.
type Rewrite struct {
	// Stored is what was read, Known what the type made of that, and Next what the handler has written.
	Stored, Known, Next []byte
}

// Keep returns Next with the stored fields that the type lacks, except for the removed paths.
func (s *Shape) Keep(r Rewrite, removed []string) []byte { return s.keep(r, "", removed) }

func (s *Shape) keep(r Rewrite, prefix string, removed []string) []byte {
	if s == nil || len(r.Stored) == 0 || r.Stored[0] != r.Next[0] {
		return r.Next
	} else if r.Next[0] == '[' && s.elem != nil {
		return s.elem.keepElements(r, prefix, removed)
	}
	next, isObject := members(r.Next)
	if !isObject {
		return r.Next
	}
	stored, _ := members(r.Stored)
	known, written := byName(r.Known), map[string]int{}
	for i, m := range next {
		written[m.name] = i
	}
	for _, m := range stored {
		inner, path := s.elem, prefix
		if i := s.find(m.name); i >= 0 {
			m.name, inner, path = s.fields[i].name, s.fields[i].shape, prefix+s.fields[i].name+"."
		} else if _, taken := written[m.name]; s.elem == nil && !taken && !slices.Contains(removed, prefix+m.name) {
			next = append(next, m)
		}
		if i, taken := written[m.name]; taken {
			next[i].value = inner.keep(Rewrite{m.value, known[m.name], next[i].value}, path, removed)
		}
	}
	parts := make([][]byte, len(next))
	for i, m := range next {
		// A string always encodes.
		name, _ := json.Marshal(m.name)
		parts[i] = slices.Concat(name, []byte(":"), m.value)
	}
	return enclose("{", parts, "}")
}

func (s *Shape) keepElements(r Rewrite, prefix string, removed []string) []byte {
	stored, known, next := elements(r.Stored), elements(r.Known), elements(r.Next)
	parts := make([][]byte, len(next))
	for j, i := range origins(known[:min(len(known), len(stored))], next) {
		if parts[j] = next[j]; i >= 0 {
			parts[j] = s.keep(Rewrite{stored[i], known[i], next[j]}, prefix, removed)
		}
	}
	return enclose("[", parts, "]")
}

// origins returns for each element the index that it had before, or -1 for a new one. An index
// alone would give one element's fields to another as soon as a slice is sorted or shortened.
func origins(before, after []json.RawMessage) []int {
	unchanged := map[string][]int{}
	for i, element := range before {
		unchanged[string(element)] = append(unchanged[string(element)], i)
	}
	origin, taken := make([]int, len(after)), make([]bool, len(before))
	for j, element := range after {
		origin[j] = -1
		if same := unchanged[string(element)]; len(same) > 0 {
			origin[j], taken[same[0]], unchanged[string(element)] = same[0], true, same[1:]
		}
	}
	// Any other is a changed one if it stands where an element has gone. Of those that have gone,
	// it is the one that it has most in common with.
	gone := make([]map[string][]byte, len(before))
	for i := range before {
		if !taken[i] {
			gone[i] = byName(before[i])
		}
	}
	place := 0
	for j := range after {
		if origin[j] >= 0 {
			place = origin[j] + 1
		} else if place < len(before) && !taken[place] {
			if origin[j] = likest(gone, place, byName(after[j])); origin[j] >= 0 {
				gone[origin[j]] = nil
			}
			place++
		}
	}
	return origin
}

// likest returns the index of the candidate with most equal members, or -1 if all are nil. A tie
// goes to the preferred one.
func likest(candidates []map[string][]byte, preferred int, element map[string][]byte) int {
	best, most := -1, -1
	for i, candidate := range candidates {
		equal := 0
		for name, value := range candidate {
			if bytes.Equal(element[name], value) {
				equal++
			}
		}
		if candidate != nil && (equal > most || equal == most && i == preferred) {
			best, most = i, equal
		}
	}
	return best
}

func byName(object []byte) map[string][]byte {
	all, _ := members(object)
	values := make(map[string][]byte, len(all))
	for _, m := range all {
		values[m.name] = m.value
	}
	return values
}

func enclose(open string, parts [][]byte, end string) []byte {
	return slices.Concat([]byte(open), bytes.Join(parts, []byte(",")), []byte(end))
}
