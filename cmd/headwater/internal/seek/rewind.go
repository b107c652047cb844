package seek

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/task/ledger"
)

// rewind takes state back to what it was after the last transaction that the database has. Handlers could not build
// that again: they would meet the rows that they have written before. So it comes from the changelog's history, up
// to the last commit that the database has a checkpoint for, and from the changes that the database has stored since.
type rewind struct {
	plan *Plan
	// changes are for the changelog, and entries counts those that are the service's.
	changes []*kgo.Record
	entries int
}

func (r *rewind) records(context.Context) ([]*kgo.Record, error) { return r.changes, nil }

var errCompacted = errors.New("compaction has removed the state that goes with the database\n" +
	"delete the listener's rows, and have them all written again with `headwater seek GROUP --to earliest --reset-state --no-emit`")

// cut is a place in a changelog's partition at which a transaction has ended.
type cut struct {
	// end is the offset after it, and inputs is nil before the first.
	end    int64
	inputs changelog.Inputs
	// whole is set if compaction has removed no value that the state had there.
	whole bool
}

// findCut returns the last that the database has a checkpoint for, and the last of all.
//
// Each note of the inputs replaces the one before. So while that is still there, compaction has not reached the
// later one, nor any value that has replaced one of its state. Nor has it reached records within the topic's least lag.
func findCut(ctx context.Context, c *remote.Cluster, topic string, spans remote.Spans, inputs []ledgers) (found, last cut, _ error) {
	config, err := c.TopicConfig(ctx, topic)
	if err != nil {
		return found, last, err
	}
	// The tenth is for clocks that differ.
	uncompacted := time.Now().Add(-time.Duration(config.Number("min.compaction.lag.ms", 0)) * time.Millisecond / 10 * 9)
	next, gapless := int64(0), true
	err = c.Read(ctx, topic, spans, func(r *kgo.Record) error {
		if found.end > 0 && found.end == next && r.Timestamp.After(uncompacted) {
			found.whole = true
		}
		gapless, next = gapless && r.Offset == next, r.Offset+1
		if string(r.Key) != string(changelog.InputsKey.Bytes()) {
			return nil
		} else if last.end == 0 {
			found.whole = gapless
		}
		last = cut{next, changelog.ParseInputs(r.Value), gapless || last.end > 0}
		if last.inputs != nil && !slices.ContainsFunc(inputs, func(in ledgers) bool { return last.inputs[c.Full(in.topic)].Checkpoint > in.Checkpoint }) {
			found = last
		}
		return nil
	})
	found.whole = found.whole || found.end == last.end && (last.end > 0 || next == 0) ||
		// With nothing finished before it, the database has all changes that it has ever stored.
		found.end == 0 && !slices.ContainsFunc(inputs, func(in ledgers) bool { return in.from() > 0 })
	return found, last, err
}

func prepareRewind(ctx context.Context, c *remote.Cluster, db inbox.Inbox, p *Plan, group remote.Group, partitions map[int32][]ledgers) (*rewind, error) {
	r := &rewind{plan: p}
	all, err := c.Spans(ctx, p.changelog)
	if err != nil {
		return nil, err
	}
	// The notes for a rebuild go by the entries that are to come back, as if the state had been emptied of them.
	var replaced []stored.Entry
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		gone, err := r.add(ctx, c, db, remote.Spans{partition: all[partition]}, partitions[partition], group)
		if err != nil {
			return nil, fmt.Errorf("partition %d of %s: %w", partition, c.Full(p.changelog), err)
		}
		replaced = append(replaced, gone...)
	}
	notes, err := p.rebuildNotes(ctx, c, replaced)
	r.changes = append(r.changes, notes...)
	return r, err
}

// add takes the span of one partition. It returns the entries of the present state that tell which deadlines have yet to fire.
func (r *rewind) add(ctx context.Context, c *remote.Cluster, db inbox.Inbox, spans remote.Spans, inputs []ledgers, group remote.Group) ([]stored.Entry, error) {
	p, partition := r.plan, spans.Partitions()[0]
	at, last, err := findCut(ctx, c, p.changelog, spans, inputs)
	if err != nil {
		return nil, err
	}
	before, since := spans[partition], spans[partition]
	before.End, since.Start = at.end, max(at.end, since.Start)
	then := map[changelog.Key][]byte{}
	err = c.Read(ctx, p.changelog, remote.Spans{partition: since}, func(r *kgo.Record) error {
		key, err := changelog.ParseKey(string(r.Key))
		then[key] = nil
		return err
	})
	if err != nil {
		return nil, err
	}
	changed := func(e stored.Entry) bool { _, is := then[e.Key]; return is }
	old, err := stored.Read(ctx, c, p.changelog, remote.Spans{partition: before}, func(e stored.Entry) (bool, bool) { return changed(e), true })
	if err != nil {
		return nil, err
	}
	now, err := stored.Read(ctx, c, p.changelog, spans, func(e stored.Entry) (bool, bool) {
		return e.Key == changelog.RebuildKey || e.Store == timeline.WakeTimes || e.Store == timeline.Heads || e.Store == order.Store || changed(e) && (timeline.IsDeadline(e.Key) || e.Store == timeline.Pending), true
	})
	if err != nil {
		return nil, err
	} else if again, _, err := findCut(ctx, c, p.changelog, spans, inputs); err != nil {
		return nil, err
	} else if !again.whole || again.end != at.end {
		return nil, errCompacted
	}
	for _, e := range old {
		then[e.Key] = e.Value
	}
	first := c.Full(group.Leader(inputs[0].topic))
	name := inbox.Name{Group: c.Full(p.Group), TopicPartition: record.TopicPartition{Topic: c.Full(p.changelog), Partition: partition}}
	if err := applySteps(ctx, db, name, at.inputs[first].Steps, last.inputs[first].Steps, then); err != nil {
		return nil, err
	}
	note, err := r.move(c, partition, inputs, at.inputs, last.inputs[first].Steps, group)
	if err != nil {
		return nil, err
	}
	delete(then, changelog.RebuildKey)
	now = markFired(then, now)
	r.entries += len(then) - min(1, len(then))
	then[changelog.InputsKey] = note
	for key, value := range then {
		r.changes = append(r.changes, &kgo.Record{Topic: c.Full(p.changelog), Partition: partition, Key: key.Bytes(), Value: value})
	}
	return now, nil
}

// applySteps adds the database's changes that the last cut has and the earlier one lacks. The service applies the later ones.
func applySteps(ctx context.Context, db inbox.Inbox, name inbox.Name, earlier, last *changelog.Steps, to map[changelog.Key][]byte) error {
	rows, state, err := db.Open(ctx, name)
	if err != nil {
		return err
	} else if earlier == nil && state.Floor > 1 {
		return errCompacted
	}
	found, err := rows.Find(ctx, state.Floor, state.End)
	for _, number := range slices.Sorted(maps.Keys(found)) {
		if len(found[number]) == 0 || earlier.Has(number) || !last.Has(number) {
			continue
		}
		step, failed := inbox.DecodeStep(found[number], anyTopic)
		for _, change := range step.Changes {
			to[changelog.Key{Store: change.Store, Record: string(step.Key), Field: string(change.Field)}] = change.Value
		}
		err = errors.Join(err, failed)
	}
	return err
}

// anyTopic takes the effects of a step, which stay in the database.
func anyTopic(name string) *record.Topic {
	topic := &record.Topic{Name: name}
	topic.Learn(record.Facts{Partitions: math.MaxInt32, MaxBytes: math.MaxInt32})
	return topic
}

// move adds a partition's commits to the plan, and returns the note of the inputs that goes with them.
func (r *rewind) move(c *remote.Cluster, partition int32, inputs []ledgers, at changelog.Inputs, steps *changelog.Steps, group remote.Group) ([]byte, error) {
	p, note := r.plan, changelog.Inputs{}
	for _, in := range inputs {
		noted, known := at[c.Full(in.topic)]
		book, _ := ledger.Restore(noted.Offset, noted.Metadata)
		if !known {
			book = ledger.New(0)
		}
		// What has changed no state since the cut and is below this, the database has.
		book.Skip(min(in.from(), in.book.Offset()))
		book.Changelog, book.Follows = !in.book.Follows, in.book.Follows
		noted.Offset, noted.Metadata, noted.Steps, noted.Checkpoint = book.Offset(), book.Metadata(), steps, in.Checkpoint
		origin := in.origin
		note[c.Full(in.topic)], origin.Checkpoint = noted, in.Checkpoint
		p.Moves = append(p.Moves, Move{
			Topic: in.topic, Partition: partition, From: new(group.Commits[in.topic][partition]), To: noted.Offset,
			metadata: group.Metadata[in.topic][partition], toMetadata: origin.AddTo(noted.Metadata),
		})
		if !slices.Contains(p.topics, in.topic) {
			p.topics = append(p.topics, in.topic)
		}
	}
	return json.Marshal(note)
}

// markFired has the deadlines that come back fire without emits, unless the present state still has them. It returns that
// state without those, since no record sets them again.
func markFired(then map[changelog.Key][]byte, now []stored.Entry) []stored.Entry {
	waiting := map[changelog.Key]bool{}
	for _, e := range now {
		waiting[e.Key] = true
	}
	for key, value := range then {
		if timeline.IsDeadline(key) && value != nil && !waiting[key] {
			then[key] = timeline.AsMuted(value)
		}
	}
	return slices.DeleteFunc(now, func(e stored.Entry) bool { return timeline.IsDeadline(e.Key) && then[e.Key] != nil })
}
