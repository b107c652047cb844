package disk

import "github.com/tidwall/btree"

const (
	// minDead is how many deleted keys in a row make a gap worth remembering.
	minDead = 16
	// maxGaps bounds those of one partition.
	maxGaps = 1 << 12
)

// span is the keys in [from, to).
type span struct{ from, to string }

// gaps are spans that are known to have no entry. Pebble steps over each deleted key until it has
// compacted them, so a map that is used as a queue would read all its past at every scan.
type gaps struct {
	// starts has each gap's start by its end. No two overlap.
	starts btree.Map[string, string]
}

// after visits the gaps that end above a key, in order.
func (g *gaps) after(key string, visit func(span) bool) {
	g.starts.Ascend(key, func(to, from string) bool { return to == key || visit(span{from, to}) })
}

// add joins a gap with those that it overlaps.
func (g *gaps) add(gap span) {
	var overlapped []span
	g.after(gap.from, func(other span) bool {
		if other.from < gap.to {
			overlapped = append(overlapped, other)
		}
		return other.from < gap.to
	})
	for _, other := range overlapped {
		g.starts.Delete(other.to)
		gap = span{min(gap.from, other.from), max(gap.to, other.to)}
	}
	g.set(gap)
}

func (g *gaps) set(gap span) {
	if g.starts.Len() >= maxGaps {
		// The next scans find those again that are worth it.
		g.starts.Clear()
	}
	if gap.from < gap.to {
		g.starts.Set(gap.to, gap.from)
	}
}

// fill notes that a key may have an entry.
func (g *gaps) fill(key string) {
	if g.starts.Len() == 0 {
		return
	}
	var gap span
	if g.after(key, func(first span) bool { gap = first; return false }); gap.from <= key && key < gap.to {
		g.starts.Delete(gap.to)
		g.set(span{gap.from, key})
		g.set(span{key + "\x00", gap.to})
	}
}

// around returns up to limit parts of a span that lie outside the gaps, and the key up to which
// there is no other.
func (g *gaps) around(whole span, limit int) (parts []span, until string) {
	from := whole.from
	g.after(from, func(gap span) bool {
		if gap.from >= whole.to {
			return false
		} else if from < gap.from {
			parts = append(parts, span{from, gap.from})
		}
		from = min(gap.to, whole.to)
		return len(parts) < limit
	})
	if len(parts) == limit || from == whole.to {
		return parts, from
	}
	return append(parts, span{from, whole.to}), whole.to
}
