package partition

import (
	"slices"
	"sort"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

const (
	// MinCut is about how far apart, in bytes of emits, the places are at which the effects can be cut.
	MinCut = 64 << 10
	// changesPerEmit lets changes go further without one, since an entry that is written on both sides is kept twice.
	changesPerEmit = 8
)

// effects holds those of finished records until Kafka has them: their emits in order, and their changes to the state.
type effects struct {
	outs    []*record.Out
	journal store.Journal
	// steps are the numbers that these have in a database, after writtenSteps that have left.
	steps        []int64
	writtenSteps int
	// outBytes is the size of outs. written counts the emits that have left, and writtenBytes the size of all that has.
	outBytes, written, writtenBytes int
	// outsAtCut and changesAtCut are the bytes that lie before the last place to cut.
	outsAtCut, changesAtCut int
	// cutPoints are consistent cuts among them, oldest first.
	cutPoints []cutPoint
	// version counts the changes to the ledger and the effects, of which Kafka has savedVersion.
	version, savedVersion uint64
}

// cutPoint is the partition at the end of a turn.
type cutPoint struct {
	commits []record.Commit
	// segment is the journal's last.
	version, segment uint64
	// emits, bytes and steps count all that it had had by then.
	emits, bytes, steps int
	note                *order.Note
	mark                record.Time
}

// Cut is consistent: its commit counts as finished exactly the records whose effects are in Outs
// and Changes, or were written before.
type Cut struct {
	Outs    []*record.Out
	Changes store.Changes
	Steps   []int64
	Bytes   int
	// Partial is set if the partition has more.
	Partial bool
	cutPoint
	epoch uint64
}

// Commits are the positions of the partition's inputs.
func (c Cut) Commits() []record.Commit { return c.commits }

// Note is nil unless the partition is in time order, and has a new one.
func (c Cut) Note() *order.Note { return c.note }

// Mark is none unless the steps that the partition feeds are to get one.
func (c Cut) Mark() record.Time { return c.mark }

func (p *Partition) keep(result *process.Result) {
	if result.Step != 0 {
		p.steps = append(p.steps, result.Step)
	}
	if changed := result.Cell != nil && p.journal.Add(result.Cell); !changed && len(result.Effects) == 0 {
		return
	}
	p.version++
	p.outs = append(p.outs, result.Effects...)
	for _, out := range result.Effects {
		p.outBytes += out.Size()
	}
	p.countEffects()
	if p.outBytes-p.outsAtCut+(p.journal.Bytes-p.changesAtCut)/changesPerEmit >= MinCut {
		p.cutPoints = append(p.cutPoints, p.cutPoint())
	}
}

func (p *Partition) countEffects() {
	p.totals.Effects, p.totals.EffectBytes = len(p.outs)+p.journal.Count, p.outBytes+p.journal.Bytes
}

func (p *Partition) cutPoint() cutPoint {
	note := p.note()
	if p.journal.Count > 0 || note != nil {
		p.inputs[0].ledger.Changelog = true
	}
	p.outsAtCut, p.changesAtCut = p.outBytes, p.journal.Bytes
	commits := make([]record.Commit, len(p.inputs))
	for i, in := range p.inputs {
		commits[i] = record.Commit{TopicPartition: in.ID, Offset: in.ledger.Offset(), Metadata: in.ledger.Metadata(), Follows: i > 0}
	}
	return cutPoint{commits, p.version, p.journal.Close(), p.written + len(p.outs), p.writtenBytes + p.totals.EffectBytes, p.writtenSteps + len(p.steps), note, p.newMark()}
}

// Unsaved reports whether the partition has something to commit.
func (p *Partition) Unsaved() bool { return p.version != p.savedVersion }

// Renew has a running partition committed again.
func (p *Partition) Renew() {
	if p.phase != Running {
		return
	}
	// A step that has lost its marks, as in a seek, gets them again.
	if p.version++; p.ordered != nil {
		p.ordered.sent = 0
	}
}

// Saved is the version that Kafka has.
func (p *Partition) Saved() uint64 { return p.savedVersion }

// Version is what Kafka must have for all that is finished now to be committed.
func (p *Partition) Version() uint64 { return p.version }

// Cut returns the largest cut within limit bytes, or else the smallest. Unsaved must be true.
// The partition stays as it is, so a cut that fails is part of the next.
func (p *Partition) Cut(limit int) Cut {
	c := Cut{epoch: p.epoch}
	if p.totals.EffectBytes <= limit || len(p.cutPoints) == 0 {
		c.cutPoint = p.cutPoint()
	} else {
		within := sort.Search(len(p.cutPoints), func(i int) bool { return p.cutPoints[i].bytes-p.writtenBytes > limit })
		c.cutPoint = p.cutPoints[max(0, within-1)]
	}
	n := c.emits - p.written
	c.Outs, c.Changes, c.Bytes = p.outs[:n:n], p.journal.Through(c.segment), c.bytes-p.writtenBytes
	c.Steps = slices.Clone(p.steps[:c.steps-p.writtenSteps])
	c.Partial = c.Bytes < p.totals.EffectBytes
	return c
}

// Holds reports whether the partition has not been dropped since the cut.
func (p *Partition) Holds(c Cut) bool { return c.epoch == p.epoch }

// Written notes that Kafka has the effects of the latest cut.
func (p *Partition) Written(c Cut) {
	if !p.Holds(c) || c.Bytes == 0 && len(c.Steps) == 0 {
		return
	}
	outBytes := 0
	for _, out := range c.Outs {
		outBytes += out.Size()
	}
	p.outBytes, p.outsAtCut, p.changesAtCut = p.outBytes-outBytes, p.outsAtCut-outBytes, p.changesAtCut-(c.Bytes-outBytes)
	p.outs = append([]*record.Out(nil), p.outs[len(c.Outs):]...)
	p.journal.Committed(c.Changes)
	p.steps, p.writtenSteps = slices.Delete(p.steps, 0, len(c.Steps)), c.steps
	p.written, p.writtenBytes = c.emits, c.bytes
	p.cutPoints = slices.DeleteFunc(p.cutPoints, func(m cutPoint) bool { return m.segment <= c.segment })
	p.countEffects()
}

// Committed follows Written, once Kafka has the cut's position too.
func (p *Partition) Committed(c Cut) {
	if p.Holds(c) {
		if p.savedVersion = c.version; c.mark != 0 {
			p.ordered.sent = c.mark
		}
		for i, in := range p.inputs {
			in.saved = c.commits[i].Offset
		}
	}
}
