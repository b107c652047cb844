package partition

import (
	"slices"
	"sort"

	"github.com/headwater/headwater/internal/record"
)

// MinCut is about how far apart, in bytes, the places are at which the outbox can be cut.
const MinCut = 64 << 10

// outbox holds the effects of finished records, in order, until Kafka has them.
type outbox struct {
	outs []*record.Out
	// written counts the effects that have left, and writtenBytes their size.
	written, writtenBytes int
	// marks are consistent cuts inside the outbox, oldest first.
	marks []mark
	// version counts the changes to the ledger and the outbox, of which Kafka has savedVersion.
	version, savedVersion uint64
}

// mark is the partition at the end of a turn.
type mark struct {
	commits []record.Commit
	version uint64
	// effects and bytes count all that it had had by then.
	effects, bytes int
}

// Cut is consistent: its commit counts as finished exactly the records whose effects are in Outs,
// or were written before.
type Cut struct {
	Outs  []*record.Out
	Bytes int
	// Partial is set if the partition has more.
	Partial bool
	mark
	epoch uint64
}

// Commits are the positions of the partition's inputs.
func (c Cut) Commits() []record.Commit { return c.commits }

func (p *Partition) keep(effects []*record.Out) {
	if len(effects) == 0 {
		return
	}
	p.version++
	p.outs = append(p.outs, effects...)
	for _, out := range effects {
		p.totals.EffectBytes += out.Size()
		if out.Change {
			p.inputs[0].ledger.Changelog = true
		}
	}
	p.totals.Effects = len(p.outs)
	last := p.writtenBytes
	if n := len(p.marks); n > 0 {
		last = p.marks[n-1].bytes
	}
	if p.writtenBytes+p.totals.EffectBytes-last >= MinCut {
		p.marks = append(p.marks, p.mark())
	}
}

func (p *Partition) mark() mark {
	commits := make([]record.Commit, len(p.inputs))
	for i, in := range p.inputs {
		commits[i] = record.Commit{TopicPartition: in.ID, Offset: in.ledger.Offset(), Metadata: in.ledger.Metadata(), Follows: i > 0}
	}
	return mark{commits, p.version, p.written + len(p.outs), p.writtenBytes + p.totals.EffectBytes}
}

// Unsaved reports whether the partition has something to commit.
func (p *Partition) Unsaved() bool { return p.version != p.savedVersion }

// Renew has a running partition committed again.
func (p *Partition) Renew() {
	if p.phase == Running {
		p.version++
	}
}

// Saved is the version that Kafka has.
func (p *Partition) Saved() uint64 { return p.savedVersion }

// Holding returns the version that Kafka must have before no effect that matches is uncommitted.
func (p *Partition) Holding(matches func(*record.Out) bool) uint64 {
	if slices.ContainsFunc(p.outs, matches) {
		return p.version
	}
	return p.savedVersion
}

// Cut returns the largest cut within limit bytes, or else the smallest. Unsaved must be true.
// The partition stays as it is, so a cut that fails is part of the next.
func (p *Partition) Cut(limit int) Cut {
	c := Cut{epoch: p.epoch}
	if p.totals.EffectBytes <= limit || len(p.marks) == 0 {
		c.mark = p.mark()
	} else {
		within := sort.Search(len(p.marks), func(i int) bool { return p.marks[i].bytes-p.writtenBytes > limit })
		c.mark = p.marks[max(0, within-1)]
	}
	n := c.effects - p.written
	c.Outs, c.Bytes, c.Partial = p.outs[:n:n], c.bytes-p.writtenBytes, n < len(p.outs)
	return c
}

// Holds reports whether the partition has not been dropped since the cut.
func (p *Partition) Holds(c Cut) bool { return c.epoch == p.epoch }

// Written notes that Kafka has the effects of the latest cut.
func (p *Partition) Written(c Cut) {
	if p.Holds(c) && len(c.Outs) > 0 {
		p.outs = append([]*record.Out(nil), p.outs[len(c.Outs):]...)
		p.written, p.writtenBytes = c.effects, c.bytes
		p.totals.Effects, p.totals.EffectBytes = len(p.outs), p.totals.EffectBytes-c.Bytes
		p.marks = slices.DeleteFunc(p.marks, func(m mark) bool { return m.effects <= c.effects })
	}
}

// Committed follows Written, once Kafka has the cut's position too.
func (p *Partition) Committed(c Cut) {
	if p.Holds(c) {
		p.savedVersion = c.version
		for i, in := range p.inputs {
			in.saved = c.commits[i].Offset
		}
	}
}
