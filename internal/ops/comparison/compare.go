package comparison

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

// Options say how to compare.
type Options struct {
	// Topics is empty for all outputs. Ignore has paths.
	Topics, Ignore []string
	// Wait bounds that for a side which is behind. Settle is the time that both get for their last emits.
	Wait, Settle time.Duration
	// Show is how many differences of each topic to describe.
	Show int
	// MaxOffsets, unless 0, leaves out an output of which both sides together have more. Memory grows with them.
	MaxOffsets int64
	// MaxKept bounds each side's unmatched records in memory. Further ones count as missing and extra.
	MaxKept int
	// Decode returns the key and value of an output's record as JSON where a schema tells how, and otherwise as they are.
	Decode func(topic string, r *record.Record) (key, value []byte, err error)
}

// Result is the comparison of one topic.
type Result struct {
	Topic     string `json:"topic"`
	Same      int    `json:"same"`
	Different int    `json:"different"`
	// Missing records are only production's, and Extra ones only the shadow's.
	Missing int          `json:"missing"`
	Extra   int          `json:"extra"`
	First   []Difference `json:"first"`
	// Skipped is set beyond [Options.MaxOffsets], and Unpaired beyond [Options.MaxKept].
	Skipped  bool `json:"skipped,omitempty"`
	Unpaired bool `json:"unpaired,omitempty"`
}

// Difference is a record that is different, missing or extra.
type Difference struct {
	Kind string `json:"kind"`
	Key  string `json:"key"`
	// Production and Shadow are PARTITION:OFFSET in each side's topic, or empty.
	Production string   `json:"production,omitempty"`
	Shadow     string   `json:"shadow,omitempty"`
	Changes    []Change `json:"changes"`
}

// Compare pairs each key's records by their content, so their order does not count.
func (s Shadow) Compare(ctx context.Context, c Cluster, o Options) (results []Result, _ error) {
	ignored, err := ignoring(o.Ignore)
	if err != nil {
		return nil, err
	}
	outputs, err := s.outputs(ctx, c, o)
	if err != nil {
		return nil, err
	}
	for _, out := range outputs {
		m := &matching{Options: o, ignored: ignored, tallies: map[uint64]*tally{}, byKey: map[string]*keyRecords{}, Result: Result{Topic: out.name, First: []Difference{}}}
		if m.Skipped = o.MaxOffsets > 0 && out.offsets() > o.MaxOffsets; !m.Skipped {
			if err := m.read(ctx, c, out); err != nil {
				return nil, err
			}
		}
		results = append(results, m.conclude())
	}
	return results, nil
}

// read only counts the first time, so that the second need keep no record that has its like.
func (m *matching) read(ctx context.Context, c Cluster, out *output) error {
	for _, visit := range []func(int, *content){m.count, m.keepUnmatched} {
		for side, e := range out.sides {
			err := c.Read(ctx, e.topic, e.wide, func(r *record.Record) error {
				// A step's marks come when they come.
				if r.Value == nil && order.IsMark(r) {
					return nil
				}
				key, value, err := m.Decode(out.name, r)
				if err == nil {
					visit(side, m.contentOf(r, key, value, e.zoneOf(r)))
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// content is a record as it is compared.
type content struct {
	key, place string
	zone       zone
	leaves     leaves
	hash       uint64
	// firmBefore counts the records of its key and side that precede it, and are sure to have their like.
	firmBefore int
	paired     bool
}

// tally counts the records with one content, by side. exact are those in that zone.
type tally struct{ all, exact [2]int32 }

// unmatched counts a side's records that lack their like, and of those the ones that must have one.
func (t *tally) unmatched(side int) (all, exact int32) {
	return max(0, t.all[side]-t.all[1-side]), max(0, t.exact[side]-t.all[1-side])
}

// keyRecords are one key's unmatched ones, by side.
type keyRecords struct {
	left [2][]*content
	firm [2]int
}

type matching struct {
	Options
	Result
	ignored *regexp.Regexp
	tallies map[uint64]*tally
	// taken counts, as a tally does, the unmatched records that have been met.
	taken map[uint64]*tally
	byKey map[string]*keyRecords
	keys  []string
	kept  [2]int
}

func (m *matching) contentOf(r *record.Record, key, value []byte, z zone) *content {
	c := &content{key: string(key), place: fmt.Sprintf("%d:%d", r.Partition, r.Offset), zone: z, leaves: leaves{}}
	c.leaves.add("$", value)
	for _, h := range r.Headers {
		path := member("headers", h.Name)
		for n := 1; c.leaves[path] != ""; n++ {
			path = fmt.Sprintf("%s[%d]", member("headers", h.Name), n)
		}
		c.leaves.addText(path, h.Value)
	}
	maps.DeleteFunc(c.leaves, func(path, _ string) bool { return (len(m.Ignore) > 0 || path[0] != '$') && m.ignored.MatchString(path) })
	for path, leaf := range c.leaves {
		c.hash += xxhash.Sum64String(path + "\x00" + leaf)
	}
	c.hash = xxhash.Sum64String(fmt.Sprint(c.hash, " ", c.key))
	return c
}

func (m *matching) count(side int, c *content) {
	if m.tallies[c.hash] == nil {
		m.tallies[c.hash] = new(tally)
	}
	if m.tallies[c.hash].all[side]++; c.zone == exact {
		m.tallies[c.hash].exact[side]++
	}
}

func (m *matching) keepUnmatched(side int, c *content) {
	// Compaction may have changed the topic since the first reading.
	t, k := m.tallies[c.hash], m.byKey[c.key]
	if t == nil {
		return
	} else if k == nil {
		k = new(keyRecords)
		m.byKey[c.key] = k
	}
	all, must := t.unmatched(side)
	if all == 0 {
		if t.exact[production] > 0 && t.exact[ours] > 0 {
			k.firm[side]++
		}
		return
	} else if m.taken == nil {
		m.taken = map[uint64]*tally{}
	}
	if m.taken[c.hash] == nil {
		m.taken[c.hash] = new(tally)
	}
	switch taken := m.taken[c.hash]; {
	case c.zone == exact && taken.exact[side] < must:
		taken.exact[side]++
	case c.zone != exact && taken.all[side] < all-must:
		taken.all[side]++
	default:
		return
	}
	if m.kept[side]++; m.kept[side] > m.MaxKept {
		m.Unpaired = m.Unpaired || c.zone == exact
		m.note(side, c, nil)
		return
	} else if len(k.left[production])+len(k.left[ours]) == 0 {
		m.keys = append(m.keys, c.key)
	}
	c.firmBefore, k.left[side] = k.firm[side], append(k.left[side], c)
}

func (m *matching) conclude() Result {
	for _, t := range m.tallies {
		m.Same += int(min(t.all[production], t.all[ours], max(t.exact[production], t.exact[ours])))
	}
	for _, key := range m.keys {
		k, fewer := m.byKey[key], ours
		if len(k.left[production]) < len(k.left[ours]) {
			fewer = production
		}
		// Those that are much alike go first, so that a record which one side lacks takes no other's counterpart.
		for _, least := range []float64{0.75, 0.5, 0} {
			k.pair(fewer, least, m.note)
			k.pair(1-fewer, least, m.note)
		}
		for side, records := range k.left {
			for _, c := range records {
				if !c.paired {
					m.note(side, c, nil)
				}
			}
		}
	}
	return m.Result
}

// nearest is how many of a key's unpaired records are looked at for each on the other side.
const nearest = 64

// pair gives each of a side's records that must have a counterpart the most alike of its type.
func (k *keyRecords) pair(side int, least float64, paired func(side int, c, other *content)) {
	const typePath = "headers.event-type"
	others := slices.DeleteFunc(slices.Clone(k.left[1-side]), func(c *content) bool { return c.paired })
	for _, c := range k.left[side] {
		best, most := -1, least-1e-9
		for i := 0; i < min(len(others), nearest) && c.zone == exact && !c.paired; i++ {
			// A record at the edge of what was read can only be the counterpart of one at the same edge.
			other := others[i]
			fits := other.zone == exact || least > 0 && (other.zone == early && c.firmBefore == 0 || other.zone == late && c.firmBefore == k.firm[side])
			if fits && other.leaves[typePath] == c.leaves[typePath] {
				if alike := likeness(c.leaves, other.leaves); alike > most {
					best, most = i, alike
				}
			}
		}
		if best >= 0 {
			c.paired, others[best].paired = true, true
			paired(side, c, others[best])
			others = slices.Delete(others, best, best+1)
		}
	}
}

// likeness is the share of the paths that both have at which they agree.
func likeness(a, b leaves) float64 {
	common, same := 0, 0
	for path, leaf := range a {
		if other, has := b[path]; has {
			if common++; other == leaf {
				same++
			}
		}
	}
	return float64(same) / float64(max(1, common))
}

// note counts a record with its counterpart, or one that has none.
func (m *matching) note(side int, c, other *content) {
	var both [2]*content
	both[side], both[1-side] = c, other
	d := Difference{Key: c.key}
	switch {
	case other != nil:
		d.Kind, m.Different = "different", m.Different+1
	case c.zone != exact:
		return
	case side == production:
		d.Kind, m.Missing = "missing", m.Missing+1
	default:
		d.Kind, m.Extra = "extra", m.Extra+1
	}
	if len(m.First) < m.Show {
		both[1-side] = cmp.Or(other, &content{leaves: leaves{}})
		d.Production, d.Shadow, d.Changes = both[production].place, both[ours].place, changes(both[production].leaves, both[ours].leaves)
		m.First = append(m.First, d)
	}
}
