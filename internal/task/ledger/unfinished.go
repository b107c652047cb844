package ledger

import (
	"maps"
	"slices"
)

// Unfinished returns, in order, the offsets in the list and the first of each parked key.
func (l *Ledger) Unfinished() []int64 {
	offsets := slices.Collect(maps.Values(l.parked))
	for e := l.head; e != nil; e = e.next {
		offsets = append(offsets, e.offset)
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}
