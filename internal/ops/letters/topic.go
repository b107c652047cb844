package letters

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

// Topic is a dead-letter topic, up to where it ended when it was opened.
type Topic struct {
	// Name is its own, and Source that of the topic whose records failed. Source is empty
	// where several can share it.
	Name, Source string

	cluster Cluster
	spans   Spans
	// ofLetters is set if Source is a dead-letter topic too.
	ofLetters bool
	// takes, unless nil, says whose letters count in a shared one.
	takes func(source string) bool
}

// Open takes the name of a dead-letter topic, or that of its source.
func Open(ctx context.Context, c Cluster, naming plan.Naming, name string) (_ *Topic, err error) {
	source, isLetters := naming.SourceOf(name)
	if !isLetters {
		source, name = name, naming.DeadLetters(name)
	}
	if own, _ := naming.SourceOf(name); own == "" {
		return OpenShared(ctx, c, name, func(topic string) bool { return source == "" || topic == source })
	}
	t := &Topic{Name: name, Source: source, cluster: c}
	_, t.ofLetters = naming.SourceOf(source)
	t.spans, err = c.Spans(ctx, t.Name)
	return t, err
}

// OpenShared opens a topic whose letters each say which topic they are from. It leaves out those
// of the topics that takes refuses.
func OpenShared(ctx context.Context, c Cluster, name string, takes func(source string) bool) (_ *Topic, err error) {
	t := &Topic{Name: name, cluster: c, takes: takes}
	t.spans, err = c.Spans(ctx, name)
	return t, err
}

// sourceOf names the topic that a letter is replayed to.
func (t *Topic) sourceOf(l Letter) string { return cmp.Or(t.Source, l.Topic) }

// counts reports whether a letter is one, and one of those that the topic was opened for.
func (t *Topic) counts(l Letter) bool {
	return !isCopy(l.Record) && (t.takes == nil || t.cluster.Full(l.Topic) == l.Failure.Topic && l.Topic != "" && t.takes(l.Topic))
}

// Ends returns the offset before which the topic is read, by partition.
func (t *Topic) Ends() map[int32]int64 {
	ends := map[int32]int64{}
	for p, span := range t.spans {
		ends[p] = span.High
	}
	return ends
}

// Each visits the selected letters, in each partition's order.
func (t *Topic) Each(ctx context.Context, s Selection, visit func(Letter) error) error {
	settled, err := t.readNotes(ctx, t.cluster.Spans)
	if err != nil {
		return err
	}
	return t.each(ctx, s, settled, visit)
}

func (t *Topic) each(ctx context.Context, s Selection, settled notes, visit func(Letter) error) error {
	selecting := func(r *record.Record) error {
		if l := t.letter(r, settled); t.counts(l) && s.takes(l) {
			return visit(l)
		}
		return nil
	}
	if len(s.IDs) == 0 {
		return t.cluster.Read(ctx, t.Name, t.spans, selecting)
	}
	for _, id := range s.IDs {
		if !t.holds(id) {
			return t.missing(id)
		}
	}
	unseen, err := t.pick(ctx, s.IDs, selecting)
	if err == nil && len(unseen) > 0 {
		return t.missing(unseen[0])
	}
	return err
}

func (t *Topic) letter(r *record.Record, settled notes) Letter {
	l := Letter{ID: ID{r.Partition, r.Offset}, Record: r, Failure: deadletter.Read(r)}
	prefix := t.cluster.Full("")
	l.Topic, l.Group = strings.TrimPrefix(l.Failure.Topic, prefix), strings.TrimPrefix(l.Failure.Group, prefix)
	if n := settled[identify(r)]; n.Dismissed {
		l.Dismissed = n.ReplayedAt
	} else {
		l.Replayed = n.ReplayedAt
	}
	return l
}

func (t *Topic) holds(id ID) bool {
	return id.Offset >= t.spans[id.Partition].Low && id.Offset < t.spans[id.Partition].High
}

// pick visits the records with those ids, and returns the ids that have none.
func (t *Topic) pick(ctx context.Context, ids []ID, visit func(*record.Record) error) (missing []ID, _ error) {
	spans, unseen := Spans{}, map[ID]bool{}
	for _, id := range ids {
		if unseen[id] = true; !t.holds(id) {
			continue
		}
		span, ok := spans[id.Partition]
		if !ok {
			span.Low = id.Offset
		}
		spans[id.Partition] = kafka.Bounds{Low: min(span.Low, id.Offset), High: max(span.High, id.Offset+1)}
	}
	err := t.cluster.Read(ctx, t.Name, spans, func(r *record.Record) error {
		id := ID{r.Partition, r.Offset}
		if !unseen[id] {
			return nil
		}
		delete(unseen, id)
		return visit(r)
	})
	for id := range unseen {
		missing = append(missing, id)
	}
	return missing, err
}

func (t *Topic) missing(id ID) error {
	return fmt.Errorf("%s has no dead letter %s", t.cluster.Full(t.Name), id)
}
