package letters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// TransactionalSuffix follows a dead-letter topic's name in the transactional id of its replays.
	TransactionalSuffix = "-replay"
	// One transaction takes letters until it has reached either of these.
	batchLetters, batchBytes = 500, 4 << 20
	// transactionTimeout is how long a killed replay can hold up the topic's readers.
	transactionTimeout = 15 * time.Second
)

// Settle replays or dismisses the selected letters that are still pending. A replay goes to the
// letter's source, for the group in which it failed.
//
// Each letter goes in one transaction with its note. All runs on a topic share a
// transactional id, and read the notes only after taking it over: so no other
// run can add a note that this one does not know of, without fencing it first.
func (t *Topic) Settle(ctx context.Context, request Request) (Outcome, error) {
	planned, err := t.plan(ctx, &request)
	if err != nil || request.DryRun || planned.Done == 0 {
		return planned, err
	}
	r := &run{Topic: t, request: request, outcome: Outcome{Topic: planned.Topic, Group: planned.Group, Left: planned.Left}}
	written := []string{t.notesTopic()}
	r.sources = map[string]Spans{}
	for _, source := range planned.sources {
		if request.Dismiss {
			break
		} else if r.sources[source], err = t.cluster.Spans(ctx, source); err != nil {
			return r.outcome, err
		}
		written = append(written, source)
	}
	if err := t.cluster.EnsureCompacted(ctx, t.notesTopic(), t.Name); err != nil {
		return r.outcome, err
	}
	if r.writer, err = t.cluster.TakeOver(ctx, t.Name+TransactionalSuffix, transactionTimeout, written...); err != nil {
		return r.outcome, err
	}
	defer r.writer.Close()
	if err := r.all(ctx); err != nil {
		return r.outcome, fmt.Errorf("stopped after %d of %d: %w\nrun it again for the rest; none is replayed twice", r.outcome.Done, planned.Done, err)
	}
	if planned.Left > 0 {
		// The run has seen only the letters within the limit.
		planned.Done = r.outcome.Done
		return planned, nil
	}
	return r.outcome, nil
}

type run struct {
	*Topic
	request Request
	// sources are the topics that replays go to.
	sources map[string]Spans
	writer  Writer
	outcome Outcome

	batch []Letter
	bytes int
}

func (r *run) all(ctx context.Context) error {
	// Here a missing topic must not pass for one without notes.
	spans, err := await(ctx, func() (Spans, error) { return r.cluster.Spans(ctx, r.notesTopic()) })
	if err != nil {
		return err
	}
	settled := notes{}
	if err := r.cluster.Read(ctx, r.notesTopic(), spans, settled.apply); err != nil {
		return err
	}
	err = r.each(ctx, r.request.Selection, settled, func(l Letter) error {
		if !r.outcome.pending(l, r.request) {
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

func (r *run) commit(ctx context.Context) error {
	records, err := r.replays(ctx)
	if err != nil {
		return err
	}
	for _, l := range r.batch {
		note, err := r.note(l, r.groupOf(l), r.request.Dismiss)
		if err != nil {
			return err
		}
		records = append(records, note)
	}
	err = r.writer.Write(ctx, records)
	if refused, ok := errors.AsType[TooLargeError](err); ok {
		for i, l := range r.batch {
			if records[i] == refused.Record {
				return fmt.Errorf("dead letter %s is too large for %s: raise its max.message.bytes", l.ID, refused.Record.Topic)
			}
		}
	}
	if err == nil {
		r.outcome.Done += len(r.batch)
		r.batch, r.bytes = nil, 0
	}
	return err
}

// groupOf returns a full name.
func (r *run) groupOf(l Letter) string {
	return cmp.Or(l.Failure.Group, r.cluster.Full(r.outcome.Group))
}
