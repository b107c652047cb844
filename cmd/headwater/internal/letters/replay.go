package letters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

const (
	// replayOfHeader names the letter that a record is the replay of.
	replayOfHeader = "headwater-replay-of"

	// One transaction takes letters until it has reached either of these.
	batchLetters, batchBytes = 500, 4 << 20
	// transactionTimeout is how long a killed replay can hold up the topic's readers.
	transactionTimeout = 15 * time.Second
)

// Outcome counts the selected letters.
type Outcome struct {
	Topic           string `json:"topic"`
	Group           string `json:"group"`
	DryRun          bool   `json:"dry_run"`
	Replayed        int    `json:"replayed"`
	AlreadyReplayed int    `json:"already_replayed"`
	// WithoutGroup were left out, because they do not say whose they are.
	WithoutGroup int `json:"without_group"`
}

// Replay writes the selected letters that are still pending to their source, for
// the group in which they failed.
//
// Each goes in one transaction with its note. All replays of a topic share a
// transactional id, and read the notes only after taking it over: so no other
// run can add a note that this one does not know of, without fencing it first.
func (t *Topic) Replay(ctx context.Context, s Selection, dryRun bool) (Outcome, error) {
	if strings.HasSuffix(t.Source, plan.DeadLetterSuffix) {
		return Outcome{}, fmt.Errorf("%s holds the failures of a dead-letter handler: replay their originals in %s", t.Name, t.Source)
	}
	planned, err := t.plan(ctx, s, dryRun)
	if err != nil || dryRun || planned.Replayed == 0 {
		return planned, err
	}
	r := &replay{Topic: t, outcome: Outcome{Topic: t.Source, Group: planned.Group}}
	if r.source, err = t.cluster.Spans(ctx, t.Source); err != nil {
		return r.outcome, err
	}
	config, err := t.cluster.TopicConfig(ctx, t.Source)
	if err != nil {
		return r.outcome, err
	}
	if err := t.cluster.EnsureCompacted(ctx, t.notesTopic()); err != nil {
		return r.outcome, err
	}
	if r.transactor, err = t.cluster.TakeOver(ctx, t.Name+"-replay", transactionTimeout, config); err != nil {
		return r.outcome, err
	}
	defer r.transactor.Close()
	if err := r.run(ctx, s); err != nil {
		return r.outcome, fmt.Errorf("stopped after %d of %d: %w\nrun it again to replay the rest; none is replayed twice", r.outcome.Replayed, planned.Replayed, err)
	}
	return r.outcome, nil
}

// plan counts without writing, and refuses a selection that spans groups.
func (t *Topic) plan(ctx context.Context, s Selection, dryRun bool) (Outcome, error) {
	o := Outcome{Topic: t.Source, Group: s.Group, DryRun: dryRun}
	// A real run does not wait for a killed one's transaction, which it is about to abort.
	extent := t.cluster.StableSpans
	if dryRun {
		extent = t.cluster.Spans
	}
	replayed, err := t.readNotes(ctx, extent)
	if err != nil {
		return o, err
	}
	groups := map[string]bool{}
	err = t.each(ctx, s, replayed, func(l Letter) error {
		if o.pending(l, s) {
			o.Replayed++
			o.Group = cmp.Or(l.Group, s.Group)
			groups[o.Group] = true
		}
		return nil
	})
	if err == nil && len(groups) > 1 {
		err = fmt.Errorf("a replay is for one group: choose one of %q with --group", slices.Sorted(maps.Keys(groups)))
	}
	return o, err
}

// pending reports whether the letter is to be replayed, and otherwise counts why not.
func (o *Outcome) pending(l Letter, s Selection) bool {
	switch {
	case !l.Replayed.IsZero():
		o.AlreadyReplayed++
	case l.Group == "" && s.Group == "":
		o.WithoutGroup++
	default:
		return true
	}
	return false
}

type replay struct {
	*Topic
	source     remote.Spans
	transactor *remote.Transactor
	outcome    Outcome

	batch []Letter
	bytes int
}

func (r *replay) run(ctx context.Context, s Selection) error {
	// Here a missing topic must not pass for one without notes.
	spans, err := r.cluster.AwaitSpans(ctx, r.notesTopic())
	if err != nil {
		return err
	}
	replayed, err := r.readNotes(ctx, func(context.Context, string) (remote.Spans, error) { return spans, nil })
	if err != nil {
		return err
	}
	err = r.each(ctx, s, replayed, func(l Letter) error {
		if !r.outcome.pending(l, s) {
			return nil
		}
		r.batch, r.bytes = append(r.batch, l), r.bytes+len(l.Record.Key)+len(l.Record.Value)
		if len(r.batch) < batchLetters && r.bytes < batchBytes {
			return nil
		}
		return r.commit(ctx)
	})
	if err != nil || len(r.batch) == 0 {
		return err
	}
	return r.commit(ctx)
}

func (r *replay) commit(ctx context.Context) error {
	var records []*kgo.Record
	letterOf := map[*kgo.Record]ID{}
	for _, l := range r.batch {
		group := cmp.Or(l.Failure.Group, r.cluster.Full(r.outcome.Group))
		note, err := r.note(l, group)
		if err != nil {
			return err
		}
		restored := r.restore(l, group)
		records, letterOf[restored] = append(records, restored, note), l.ID
	}
	err := r.transactor.Transact(ctx, func(ctx context.Context) error {
		results, err := r.cluster.Write(ctx, r.transactor.Client, records)
		for _, result := range results {
			if id, ok := letterOf[result.Record]; ok && errors.Is(result.Err, kerr.MessageTooLarge) {
				return fmt.Errorf("dead letter %s is too large for %s: raise its max.message.bytes", id, result.Record.Topic)
			}
		}
		return err
	})
	if err == nil {
		r.outcome.Replayed += len(r.batch)
		r.batch, r.bytes = nil, 0
	}
	return err
}

// restore returns the record as it was before it failed, marked for one group. It
// goes back to its own partition, where its key's state is.
func (r *replay) restore(l Letter, group string) *kgo.Record {
	restored := &kgo.Record{Topic: r.cluster.Full(r.Source), Partition: l.Failure.Partition, Key: l.Record.Key, Value: l.Record.Value, Headers: append(l.OwnHeaders(),
		kgo.RecordHeader{Key: deadletter.ForGroupHeader, Value: []byte(group)},
		kgo.RecordHeader{Key: replayOfHeader, Value: []byte(l.ID.String())},
	)}
	if h, needed := deadletter.KeepTimestamp(&record.Record{Headers: wire.Headers(l.Record)}); needed {
		restored.Headers = append(restored.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	if _, exists := r.source[restored.Partition]; !exists || l.Failure.Topic != restored.Topic {
		restored.Partition = remote.ByKey
	}
	return restored
}
