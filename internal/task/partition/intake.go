package partition

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/sorter"
)

// intake is what a partition in time order keeps in order to read.
type intake struct {
	// marks are those of the tasks before a step.
	marks order.Marks
	names record.Slab
	// unsure, unless nil, has the records without a time that were read again. See [Partition.recovered].
	unsure *sorter.Queue
}

// timed is what an input has in time order.
type timed struct {
	// watermark is the time before which it has no more punctual records.
	watermark  record.Time
	unfinished offsets
	// listed has those that wait although they are behind the cursor, with how late each is.
	listed map[int64]time.Duration
	// known is where the last owner had read to.
	known int64
	// before, unless nil, has the records that were finished before the listener went by time.
	before *ledger.Ledger
}

// lowest returns the input that holds the watermark, and among equals one that has a record.
func (p *Partition) lowest() *Input {
	lowest := p.inputs[0]
	for _, in := range p.inputs[1:] {
		if in.watermark < lowest.watermark || in.watermark == lowest.watermark && len(lowest.backlog) == 0 && (len(in.backlog) > 0 || in.shed > 0) {
			lowest = in
		}
	}
	return lowest
}

// nextInOrder is next in time order. Nothing is gained by reading an input that is ahead.
func (p *Partition) nextInOrder() *Input {
	in := p.lowest()
	if i := slices.IndexFunc(p.inputs, (*Input).rereading); i >= 0 {
		in = p.inputs[i]
	}
	if len(in.backlog) == 0 && in.shed == 0 {
		return nil
	}
	return in
}

// takeIn queues a record that has left the backlog, and moves the input's watermark.
func (in *Input) takeIn(r *record.Record) {
	p, t := in.of, in.of.ordered
	if t.moved = true; t.Step && order.IsMark(r) {
		if r.Offset >= in.known {
			in.hear(r)
		}
		return
	} else if in.before != nil && Finished(in.before, r) {
		return
	}
	e := in.entryOf(r.Detached())
	if r.Offset < in.known {
		in.recall(e)
		return
	}
	if e.Before(&t.cursor) {
		if in.listed[e.Own] = 0; e.Time != 0 && !t.Arrival {
			in.listed[e.Own] = max(1, t.cursor.Time.UTC().Sub(e.Time.UTC()))
		}
	}
	in.queue(e)
	if seen := e.Time; !t.Step {
		if t.Clock && !t.Arrival {
			// A producer whose clock is ahead must not make the others' records late.
			seen = min(seen, record.TimeOf(p.now))
		}
		in.watermark = max(in.watermark, seen.Minus(t.Lateness))
	}
}

func (in *Input) queue(e *order.Entry) {
	in.unfinished.add(e.Own)
	in.of.ordered.waiting.Push(e)
}

func (in *Input) entryOf(r *record.Record) *order.Entry {
	t, e := in.of.ordered, &order.Entry{Record: r, Input: slices.Index(in.of.inputs, in)}
	if e.Own = r.Offset; !t.Step {
		e.Event, e.Origin = r.Time, order.Origin{Topic: in.ID.Topic, Partition: in.ID.Partition, Offset: r.Offset}
	} else if stamp, ok := order.StampOf(r, &t.names); ok {
		if e.Event, e.Origin, e.Replay = stamp.Time, stamp.Origin, stamp.Replay; e.Event != 0 {
			r.Timestamp, r.AppendTime = e.Event.UTC(), false
		}
	}
	if e.Replay = e.Replay || r.Header(deadletter.ForGroupHeader) != nil; !e.Replay {
		e.Time = e.Event
	}
	return e
}

// hear takes a mark. Passing over one that cannot be read would hold the watermark without a word.
func (in *Input) hear(r *record.Record) {
	t := in.of.ordered
	if mark, err := order.ParseMark(r.Header(order.MarkHeader)); err != nil {
		t.fail(fmt.Errorf("offset %d of %s: %w", r.Offset, in.ID, err))
	} else if slices.Contains(t.After, mark.Group) {
		t.marks.Add(mark)
		in.followMarks()
	}
}

func (in *Input) followMarks() {
	least, _, _ := in.of.ordered.marks.Least(in.of.ordered.After)
	in.watermark = max(in.watermark, least)
}

// followClock moves the inputs that have been read to an end which their logs had at a known time, if
// the listener has declared how soon records get there. It reports whether any has moved.
func (p *Partition) followClock() (moved bool) {
	for _, in := range p.inputs {
		in.passPendingEnd()
		if t := p.ordered; p.FollowsClock() && in.reached.Unix() > 0 && record.TimeOf(in.reached).Minus(t.Lateness) > in.watermark {
			in.watermark, moved = record.TimeOf(in.reached).Minus(t.Lateness), true
		}
	}
	return moved
}

// FollowsClock reports whether each [Input.End] can move the watermark.
func (p *Partition) FollowsClock() bool {
	return p.ordered != nil && p.ordered.Clock && !p.ordered.Step
}

// offsets is a set, as bits in words of 64.
type offsets struct {
	words btree.Map[int64, uint64]
	count int
}

func (s *offsets) add(offset int64) {
	word, _ := s.words.Get(offset >> 6)
	s.words.Set(offset>>6, word|1<<(offset&63))
	s.count++
}

func (s *offsets) has(offset int64) bool {
	word, _ := s.words.Get(offset >> 6)
	return word&(1<<(offset&63)) != 0
}

func (s *offsets) remove(offset int64) {
	word, _ := s.words.Get(offset >> 6)
	if word &^= 1 << (offset & 63); word == 0 {
		s.words.Delete(offset >> 6)
	} else {
		s.words.Set(offset>>6, word)
	}
	s.count--
}

// least returns none if the set is empty.
func (s *offsets) least(none int64) int64 {
	if index, word, found := s.words.Min(); found {
		return index<<6 + int64(bits.TrailingZeros64(word))
	}
	return none
}
