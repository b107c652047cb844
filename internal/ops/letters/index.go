package letters

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"unique"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// MaxIndexed is how many of a topic's latest offsets an [Index] covers.
const MaxIndexed = 100_000

// Index knows which of a topic's letters are pending, and reads each record only once to stay
// up to date. It belongs to one goroutine at a time. The zero value is empty.
type Index struct {
	entries map[ID]Entry
	settled notes
	// covered is what has been read of the letters, and coveredNotes of the notes.
	covered, coveredNotes Spans
	// Partial is set if the topic has older letters than those that are covered.
	Partial bool
}

// Entry is what an [Index] keeps of a letter.
type Entry struct {
	identity
	group, cause unique.Handle[string]
}

// Group is the one in which the record failed.
func (e Entry) Group() string { return e.group.Value() }

// Cause is the class of the failure.
func (e Entry) Cause() string { return e.cause.Value() }

// Update reads what is new. After an error, the next call goes on from where this one stopped.
func (x *Index) Update(ctx context.Context, t *Topic) error {
	if x.entries == nil || shrank(x.covered, t.spans) {
		*x = Index{entries: map[ID]Entry{}, settled: notes{}, covered: Spans{}, coveredNotes: Spans{}}
	}
	spans, err := t.cluster.Spans(ctx, t.notesTopic())
	if err != nil && !errors.Is(err, ErrNoTopic) {
		return err
	} else if shrank(x.coveredNotes, spans) {
		x.settled, x.coveredNotes = notes{}, Spans{}
	}
	x.forgetBefore(latest(t.spans, MaxIndexed), t.spans)
	if err := catchUp(ctx, t.cluster, t.notesTopic(), x.coveredNotes, spans, x.settled.apply); err != nil {
		return err
	}
	maps.DeleteFunc(x.settled, func(id identity, _ noteV1) bool { return id.Offset < x.covered[id.Partition].Low })
	return catchUp(ctx, t.cluster, t.Name, x.covered, t.spans, func(r *record.Record) error {
		if l := t.letter(r, nil); t.counts(l) {
			x.entries[l.ID] = Entry{identify(r), intern(l.Group), intern(l.Failure.Cause)}
		}
		return nil
	})
}

func intern(name string) unique.Handle[string] { return unique.Make(name[:min(len(name), 500)]) }

// shrank reports whether a topic has been deleted or truncated since that much of it was read.
func shrank(covered, now Spans) bool {
	for p, span := range covered {
		if span.High > now[p].High {
			return true
		}
	}
	return false
}

func (x *Index) forgetBefore(wanted, held Spans) {
	x.Partial = false
	for p, span := range wanted {
		low := max(span.Low, x.covered[p].Low)
		x.covered[p], x.Partial = kafka.Bounds{Low: low, High: max(low, x.covered[p].High)}, x.Partial || low > held[p].Low
	}
	maps.DeleteFunc(x.entries, func(id ID, _ Entry) bool { return id.Offset < x.covered[id.Partition].Low })
}

// latest shortens the longest spans from their starts, until all have at most limit offsets together.
func latest(spans Spans, limit int64) Spans {
	for each := limit; ; each = each * 9 / 10 {
		cut, total := Spans{}, int64(0)
		for p, span := range spans {
			cut[p] = kafka.Bounds{Low: max(span.Low, span.High-each), High: span.High}
			total += cut[p].High - cut[p].Low
		}
		if total <= limit {
			return cut
		}
	}
}

// catchUp reads from the ends of covered to those of held, and moves the former along.
func catchUp(ctx context.Context, c Cluster, topic string, covered, held Spans, visit func(*record.Record) error) error {
	unread := Spans{}
	for p, span := range held {
		unread[p] = kafka.Bounds{Low: max(span.Low, covered[p].High), High: span.High}
	}
	err := c.Read(ctx, topic, unread, func(r *record.Record) error {
		err := visit(r)
		if err == nil {
			covered[r.Partition] = kafka.Bounds{Low: covered[r.Partition].Low, High: r.Offset + 1}
		}
		return err
	})
	if err != nil {
		return err
	}
	for p, span := range held {
		covered[p] = kafka.Bounds{Low: covered[p].Low, High: span.High}
	}
	return nil
}

// Pending returns a group's letters that are neither replayed nor dismissed, in no order.
func (x *Index) Pending(group string) (pending []Entry) {
	for _, e := range x.entries {
		if _, done := x.settled[e.identity]; !done && e.Group() == group {
			pending = append(pending, e)
		}
	}
	return pending
}

// NewestFirst orders entries.
func NewestFirst(a, b Entry) int {
	return cmp.Or(cmp.Compare(b.millis, a.millis), cmp.Compare(a.Partition, b.Partition), cmp.Compare(b.Offset, a.Offset))
}

// Visit reads the letters of those entries. It leaves out any that retention has just deleted.
func (t *Topic) Visit(ctx context.Context, entries []Entry, visit func(Letter)) error {
	var ids []ID
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	_, err := t.pick(ctx, ids, func(r *record.Record) error {
		visit(t.letter(r, nil))
		return nil
	})
	return err
}
