package dispatch

import (
	"context"
	"iter"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/record"
)

// Gather picks a batch from the front of a partition's queue, which is not empty,
// and reports whether waiting could make it larger.
func (d *Dispatcher) Gather(queue iter.Seq[*Task]) (batch []*Task, more bool) {
	limits, bytes := d.Listener.Router.Batch(), 0
	for t := range queue {
		bytes += len(t.Record.Key) + len(t.Record.Value)
		// Records that have failed are retried by themselves, so that they cannot
		// take new ones down with them.
		if len(batch) > 0 && (bytes > limits.Bytes || t.tried() != batch[0].tried()) {
			return batch, false
		}
		if batch = append(batch, t); len(batch) == limits.Records {
			return batch, false
		}
	}
	return batch, bytes < limits.Bytes && !batch[0].tried()
}

func (t *Task) tried() bool { return t.failures > 0 || t.outages > 0 || t.cause != nil }

// AttemptBatch takes one turn at the records that Gather picked. Some may finish
// while others do not.
func (d *Dispatcher) AttemptBatch(ctx context.Context, batch []*Task) (all Outcome) {
	add := func(o Outcome) {
		all.Effects, all.RetryIn = append(all.Effects, o.Effects...), max(all.RetryIn, o.RetryIn)
	}
	var tasks []*Task
	var records []*record.Record
	for _, t := range batch {
		if h, outcome := d.route(ctx, t); h == nil {
			add(outcome)
		} else {
			tasks, records = append(tasks, t), append(records, t.Record)
		}
	}
	if len(tasks) == 0 {
		return all
	}
	h := d.Listener.Router.Fallback
	if wait := d.gate(tasks[0], h); wait > 0 {
		add(Outcome{RetryIn: wait})
		return all
	}

	errs, whole := make([]error, len(tasks)), *h
	whole.Handle = func(ctx context.Context, _ *record.Record) error { return h.Batch.Handle(ctx, records, errs) }
	effects, ended, failed := d.run(ctx, h, &whole, records[0], call.Turn{})
	add(Outcome{Effects: effects})
	d.conclude(ctx, tasks, errs, failed, ended, add)
	return all
}

// conclude tells the breaker of a call once, and only if no record succeeded: one
// bad record can fail a whole batch.
func (d *Dispatcher) conclude(ctx context.Context, tasks []*Task, errs []error, whole *failure.Error, ended time.Duration, add func(Outcome)) {
	h := d.Listener.Router.Fallback
	told, excuse := whole == nil && slices.Contains(errs, nil), time.Duration(0)
	var retried []*Task
	var delay time.Duration
	for i, t := range tasks {
		failed := whole
		if errs[i] != nil {
			failed = failure.Of(errs[i])
		}
		if failed == nil {
			d.succeed(t, h, ended)
			continue
		}
		if !told && failed.Kind.Retriable() {
			told, excuse = true, d.trip(ctx, t, h, failed)
		}
		outcome := d.fail(ctx, t, h, failed, excuse)
		if add(outcome); outcome.RetryIn > 0 && t.cause == nil {
			retried, delay = append(retried, t), max(delay, outcome.RetryIn)
		}
	}
	if len(retried) > 0 {
		// One line, for the first: in an outage every record of every batch fails.
		d.logRetry(retried[0], h, delay, zap.Int("records", len(retried)))
	}
}
