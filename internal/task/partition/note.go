package partition

import (
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// marking is what a partition tells the steps that it feeds.
type marking struct {
	// holdsBack is the listener's, and sent the last mark that Kafka has.
	holdsBack time.Duration
	sent      record.Time
	// resuming is set until all that the last owner had read has been read again. The note stays as it is until then.
	resuming bool
}

// openInOrder goes on from a note, once the inputs have their ledgers.
func (p *Partition) openInOrder(s Start) {
	t := &ordered{Ordered: s.Ordered, TimeOrder: p.listener.Time, cursor: order.Start, ticking: map[string]*task{}, aside: map[uint64]*asideKey{}}
	p.ordered, t.waiting, t.marks, t.holdsBack = t, t.Space.NewQueue(), order.Marks{}, p.listener.HoldsBack()
	before := make([]*ledger.Ledger, len(p.inputs))
	for i, in := range p.inputs {
		if book := in.ledger; book.End() > book.Offset() {
			before[i], in.ledger, in.position, in.parked = book, ledger.New(book.Offset()), book.Offset(), nil
			in.ledger.Changelog, in.ledger.Follows = book.Changelog, book.Follows
		}
	}
	if slices.ContainsFunc(p.inputs, func(in *Input) bool { return in.position < t.Note.Inputs[in.ID.Topic].From }) {
		// The group has been moved back, so that those records are handled again.
		t.Note = order.Note{}
	}
	if t.cursor.Before(&t.Note.Cursor) {
		t.cursor = t.Note.Cursor
	}
	for key, from := range t.Note.Parked {
		t.putAside(key, from)
	}
	for _, group := range t.After {
		if times := t.Note.Marks[group]; times != nil {
			t.marks[group] = times
		}
	}
	for i, in := range p.inputs {
		noted := t.Note.Inputs[in.ID.Topic]
		in.timed = timed{watermark: noted.Watermark, known: noted.To, listed: map[int64]time.Duration{}}
		if in.before = before[i]; in.before == nil && noted.Before != nil {
			in.before, _ = ledger.Restore(noted.Before.Offset, noted.Before.Metadata)
		}
		if replaced := s.Inputs[i].Replaced; replaced != nil {
			in.known = min(in.known, *replaced)
		}
		for _, offset := range noted.Running {
			in.listed[offset] = noted.Late[offset]
		}
		if t.Step {
			in.followMarks()
		}
	}
	t.resuming, t.unsure = true, t.Space.NewQueue()
	p.recovering()
}

func (in *Input) rereading() bool { return in.admitted() < in.known }

// recall queues a record that the last owner had read, unless that has finished it.
func (in *Input) recall(e *order.Entry) {
	t := in.of.ordered
	_, listed := in.listed[e.Own]
	switch k := t.aside[hashOf(e.Record.Key)]; {
	case listed || !e.Before(&t.cursor):
		in.queue(e)
	case k != nil && !e.Before(&k.from):
		in.unfinished.add(e.Own)
		t.addAside(k, e)
	case e.Time == 0 && !e.Replay && !t.Step:
		t.unsure.Push(e)
	}
}

// recovering reports whether some of the unfinished records have yet to be read again. Nothing is handed over until then.
func (p *Partition) recovering() bool {
	if t := p.ordered; t.resuming && !slices.ContainsFunc(p.inputs, (*Input).rereading) {
		t.resuming = false
		p.recovered()
	}
	return p.ordered.resuming
}

// recovered settles the records that have no time. They are finished as soon as they are read. But a new release may
// find no time in a record that was waiting, as when it is no longer valid. If any is missing, they are all handled again.
func (p *Partition) recovered() {
	t := p.ordered
	missing := make([]bool, len(p.inputs))
	for i, in := range p.inputs {
		noted := t.Note.Inputs[in.ID.Topic]
		missing[i] = in.unfinished.count < noted.Count && in.saved == noted.From
	}
	for e := t.unsure.First(); e != nil; e = t.unsure.First() {
		if in := p.inputs[t.unsure.Pop().Input]; missing[e.Input] {
			in.listed[e.Own] = 0
			in.queue(e)
		}
	}
	t.unsure.Close()
	for _, in := range p.inputs {
		maps.DeleteFunc(in.listed, func(offset int64, _ time.Duration) bool { return !in.unfinished.has(offset) })
	}
	t.Note = order.Note{}
}

// note moves each ledger up to its first unfinished record, and returns what else the next owner must know. That is
// nil while the stored note holds.
func (p *Partition) note() *order.Note {
	t := p.ordered
	if t == nil || t.resuming {
		return nil
	}
	note := &order.Note{Cursor: t.cursor, Arrival: t.Arrival, Inputs: map[string]order.InputNote{}, Marks: maps.Clone(t.marks), Parked: map[uint64]order.Position{}}
	for key, k := range t.aside {
		note.Parked[key] = k.from
	}
	for _, in := range p.inputs {
		own := order.InputNote{From: in.unfinished.least(in.admitted()), To: in.admitted(), Count: in.unfinished.count, Watermark: in.watermark, Late: map[int64]time.Duration{}}
		list := func(offset int64, late time.Duration) {
			if own.Running = append(own.Running, offset); late > 0 {
				own.Late[offset] = late
			}
		}
		for offset, late := range in.listed {
			list(offset, late)
		}
		for _, task := range t.tasks {
			if task.input == in {
				list(task.Entry.Own, task.Entry.Late)
			}
		}
		if in.ledger.Advance(own.From); in.before != nil && in.before.End() > own.From {
			own.Before = &order.Commit{Offset: in.before.Offset(), Metadata: in.before.Metadata()}
		}
		note.Inputs[in.ID.Topic] = own
	}
	t.moved = false
	return note
}

// mark returns a time before which the partition will feed no record to a step, and the key that holds it there, if any does.
// A deadline can feed one for the instant before it.
func (p *Partition) mark() (mark record.Time, key []byte) {
	t := p.ordered
	if first := t.waiting.First(); t.resuming || t.Space.Err() != nil || first != nil && first.Before(&t.cursor) {
		return 0, nil
	}
	mark = t.cursor.Time
	if _, at := t.Deadlines.First(); !at.IsZero() {
		mark = min(mark, record.TimeOf(at)-1)
	}
	for _, k := range t.aside {
		mark = min(mark, k.from.Time)
	}
	for _, task := range t.tasks {
		held := task.Entry.Now
		if task.input == nil && task.Entry.Time != 0 {
			held = task.Entry.Time - 1
		}
		if held <= mark {
			mark, key = held, task.Record.Key
		}
	}
	return mark.Minus(t.holdsBack), key
}

// newMark is none unless the steps that the partition feeds lack it.
func (p *Partition) newMark() record.Time {
	if p.feeds && p.ordered != nil {
		if mark, _ := p.mark(); mark > max(p.ordered.sent, order.Start.Time) {
			return mark
		}
	}
	return 0
}

// Progress is how far a partition in time order has come, and why no further.
type Progress struct {
	// Watermark is zero until there is one.
	Watermark time.Time
	// Input holds it, unless the partition has no room for what is due. In a step, so does a task of Group, which is -1 if that has sent no mark.
	Input  record.TopicPartition
	NoRoom bool
	Unread bool
	Group  string
	Task   int
	// Key, unless nil, has an unfinished record or deadline that holds back the steps which the partition feeds.
	Key []byte
	// Waiting counts the records that are read and not in flight. Held is their size in memory, and Spilled in files.
	Waiting, Held int
	Spilled       int64
}

// Progress is nil unless the partition is running in time order.
func (p *Partition) Progress() *Progress {
	t := p.ordered
	if t == nil || p.phase != Running {
		return nil
	}
	in := p.lowest()
	r := &Progress{Input: in.ID, NoRoom: t.blockedAt > 0, Unread: in.admitted() < in.end, Waiting: t.waiting.Len(), Held: t.Space.Held(), Spilled: t.Space.Spilled()}
	if t.cursor.Time > order.Start.Time {
		r.Watermark = t.cursor.Time.UTC()
	}
	if t.Step {
		_, r.Group, r.Task = t.marks.Least(t.After)
	}
	if _, key := p.mark(); p.feeds && key != nil && p.stuck[p.lanes.Lane(p.laneOf(&record.Record{Key: key}))] {
		r.Key = key
	}
	for _, k := range t.aside {
		r.Waiting += k.queue.Len()
	}
	return r
}
