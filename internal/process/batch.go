package process

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/breaker"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// attemptBatch takes a turn at the batch that starts with the first task. Some of its records
// may finish while others do not.
func (d *Worker) attemptBatch(ctx context.Context, tasks []*Task, h *plan.Handler, turn call.Turn) (result Result) {
	first := tasks[0]
	if wait := d.untilDue(first); wait > 0 {
		return d.after(wait)
	}
	batch, open := d.gather(ctx, tasks, h, turn.State, &result)
	if at := first.Since.Add(h.Batch.Wait); open && at.After(d.Clock.Now()) {
		result.join(Result{Next: Gather, At: at})
		return result
	}
	if wait := d.gate(first, h); wait > 0 {
		result.join(d.after(wait))
		return result
	}
	if recalled, busy := d.recall(ctx, batch...); busy {
		result.join(recalled)
		return result
	}

	records, errs, whole := make([]*record.Record, len(batch)), make([]error, len(batch)), *h
	for i, t := range batch {
		records[i], turn.Fetched = t.Record, max(turn.Fetched, t.Fetched)
	}
	whole.Handle = func(ctx context.Context, _ *record.Record) error {
		if err := h.Batch.Handle(ctx, records, errs); err != nil || !d.timed {
			return err
		}
		return passEvents(call.From(ctx), records, errs)
	}
	if turn.Batch = (&call.Batch{Records: records}); d.timed {
		turn.Batch.Events, turn.Batch.Entries = eventsOf(batch), entriesOf(batch)
	}
	effects, took, failed := d.run(ctx, h, &whole, first.Record, turn, errs)
	result.Effects, result.Took = append(result.Effects, effects...), took.end-took.start
	if d.split(batch, failed, turn.Batch.Refused) {
		return result
	}
	if failed == nil && turn.Times != nil {
		result.wake(turn.Times)
	}
	if d.conclude(ctx, batch, errs, failed, took, &result); d.timed {
		for _, t := range batch {
			d.countLate(t, false)
		}
	}
	return result
}

// gather picks the tasks that go with the first, and reports whether waiting could add more.
// What becomes of records that have no handler on the way is added to result.
func (d *Worker) gather(ctx context.Context, tasks []*Task, h *plan.Handler, state *store.Cells, result *Result) (batch []*Task, open bool) {
	first, size := tasks[0], 0
	for _, t := range tasks {
		// Records that have failed are retried by themselves, so that they cannot take new ones
		// down with them. State belongs to one key, and a transaction's rows to one topic.
		if t.tick || t.cause != nil || t.tried() != first.tried() || t.Muted != first.Muted || d.untilDue(t) > 0 ||
			d.Changelog != nil && !sameKey(t.Record.Key, first.Record.Key) || d.Listener.Inbox != nil && t.Record.Topic != first.Record.Topic {
			return batch, false
		}
		other, skipped := d.route(ctx, t, state)
		if t.Finished {
			result.join(skipped)
			continue
		}
		if size += len(t.Record.Key) + len(t.Record.Value); other != h || len(batch) > 0 && (size > h.Batch.Bytes || d.timed && !d.mayFollow(ctx, t, h, state)) {
			return batch, false
		}
		if batch = append(batch, t); len(batch) == first.batchLimit || len(batch) == h.Batch.Records {
			return batch, false
		}
	}
	return batch, size < h.Batch.Bytes && !first.tried() && first.batchLimit == 0
}

// split halves a batch whose effects or database writes were refused, until the record to blame is
// alone or the effects are few enough.
func (d *Dispatcher) split(batch []*Task, failed *failure.Error, refused bool) bool {
	if failed == nil || len(batch) == 1 || !refused && (errors.Is(failed, errNoneSucceeded) || !d.blamesData(failed)) {
		return false
	}
	halve(batch)
	return true
}

func halve(batch []*Task) {
	for _, t := range batch {
		t.batchLimit = (len(batch) + 1) / 2
	}
}

// wholeAttempts is how often a batch fails as a whole before it is halved to find the record to blame.
const wholeAttempts = 3

func sameKey(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// conclude tells the breaker of a call once, and only if no record succeeded: one
// bad record can fail a whole batch.
func (d *Worker) conclude(ctx context.Context, batch []*Task, errs []error, whole *failure.Error, took interval, result *Result) {
	h := batch[0].handler
	told := whole == nil && slices.Contains(errs, nil)
	// A failure of several records together is no evidence against any one of them.
	shared := whole != nil && len(batch) > 1 && h.Retry.NeedsEvidence && !errors.Is(whole, errNoneSucceeded)
	var retried []*Task
	for i, t := range batch {
		failed := whole
		if errs[i] != nil {
			failed = failure.Of(errs[i])
		}
		if failed == nil {
			d.succeed(t, h, took)
			continue
		}
		var b blame
		if d.inDoubt(ctx, h, failed) {
			if !told {
				told = true
				d.trip(t, h, failed, took)
			}
			if b = d.judge(t, h, took); shared && errs[i] == nil {
				if i == 0 && (b.Verdict == breaker.Own || t.failures+t.outages >= wholeAttempts-1) {
					halve(batch)
				}
				b.Verdict = breaker.Outage
			}
		}
		own := d.fail(ctx, t, h, failed, b)
		result.join(own)
		if t.Retries = own.Next == Again; t.Retries && t.cause == nil {
			retried = append(retried, t)
		}
	}
	if len(retried) > 0 {
		// One line, for the first: in an outage every record of every batch fails.
		d.logRetry(retried[0], h, result.At.Sub(d.Clock.Now()).Round(time.Millisecond), zap.Int("records", len(retried)))
	}
}
