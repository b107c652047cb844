package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// outagePoll is how often a record looks whether its database is back.
const outagePoll = 250 * time.Millisecond

// rows are an input's in the inbox. Those of earlier owners are below end.
type rows struct {
	inbox.Partition
	end int64
	// steps is nil without state.
	steps *inbox.Steps
	// reload has the partition loaded afresh.
	reload func()
}

// UseInbox gives an input its rows, before its first record. The last is below end.
func (d *Dispatcher) UseInbox(tp record.TopicPartition, p inbox.Partition, end int64, steps *inbox.Steps, reload func()) {
	d.inboxes.Store(tp, rows{p, end, steps, reload})
}

// beginning says what a transaction may have to do with others.
type beginning int

const (
	alone beginning = iota
	following
	sharing
)

func (r rows) begin(ctx context.Context, how beginning, level int) (tx inbox.Transaction, _ *failure.Error) {
	var err error
	if r.steps != nil {
		err = r.steps.Await(ctx)
	}
	switch {
	case err != nil:
	case how == sharing:
		tx, err = r.Share(ctx)
	case how == following:
		tx, err = r.Follow(ctx, level)
	default:
		tx, err = r.Begin(ctx, level)
	}
	if err != nil {
		return nil, failure.New(failure.Unavailable, err)
	}
	return tx, nil
}

func (d *Dispatcher) rowsOf(r *record.Record) rows {
	found, _ := d.inboxes.Load(r.TopicPartition)
	return found.(rows)
}

// recall finishes those of the tasks that have a row, and is busy if there was one or it cannot
// tell. It asks only where a row is likely: one that it misses fails the commit, and is found then.
func (d *Dispatcher) recall(ctx context.Context, tasks ...*Task) (result Result, busy bool) {
	if d.Listener.Inbox == nil || tasks[0].Record.Offset == record.NoOffset {
		return Result{}, false
	}
	first, rows := tasks[0], d.rowsOf(tasks[0].Record)
	// A batch without an order has its records in any.
	low, high := first.Record.Offset, first.Record.Offset
	for _, t := range tasks {
		low, high = min(low, t.Record.Offset), max(high, t.Record.Offset)
	}
	if !first.tried() && low >= rows.end {
		return Result{}, false
	}
	found, err := rows.Find(ctx, low, high)
	if err == nil && len(found) > 0 && rows.steps != nil {
		// If a later owner has handled them, the state here lacks that.
		if err = rows.steps.Rows.Check(ctx); errors.Is(err, inbox.ErrStale) && ctx.Err() == nil {
			rows.reload()
		}
	}
	for _, t := range tasks {
		stored, decided := found[t.Record.Offset]
		if !decided || err != nil {
			continue
		}
		var effects []*record.Out
		if effects, err = inbox.Decode(stored, func(name string) *record.Topic { return d.written(t.Record.Topic, name) }); err == nil {
			if t.Finished, busy = true, true; !t.Muted {
				result.Effects = append(result.Effects, effects...)
			}
			d.Metrics.Recalled.Inc()
		}
	}
	if err != nil {
		result.join(d.awaitInbox(ctx, first, failure.New(failure.Unavailable, fmt.Errorf("reading the inbox: %w", err))))
	}
	return result, busy || err != nil
}

// written finds, by its full name, a topic that a record of another can have effects on.
func (d *Dispatcher) written(source, name string) *record.Topic {
	for _, topic := range d.Topics {
		if topic.Name == name {
			return topic
		}
	}
	if slices.Contains(d.Listener.Exits(strings.TrimPrefix(source, d.Prefix)), strings.TrimPrefix(name, d.Prefix)) {
		return d.Exit(name)
	}
	return nil
}

func (d *Dispatcher) awaitInbox(ctx context.Context, t *Task, failed *failure.Error) Result {
	if ctx.Err() != nil {
		return Result{Next: Abandoned}
	}
	t.last = failed
	t.outages++
	delay := outageRetry.Delay(t.outages)
	d.failures.write(zap.WarnLevel, "a record waits for the database", t, failed, zap.Duration("retry_in", delay))
	return d.afterFailure(delay)
}

// errNoneSucceeded rolls back a batch whose records have each failed alone.
var errNoneSucceeded = errors.New("no record of the batch has succeeded")

// transact calls a handler in a transaction. The wait for a connection is no part of its timeout.
func (d *Worker) transact(ctx context.Context, h *plan.Handler, r *record.Record, turn call.Turn, errs []error) ([]*record.Out, *failure.Error) {
	records := []*record.Record{r}
	if turn.Batch != nil {
		records = turn.Batch.Records
	}
	rows, c, how := d.rowsOf(r), d.newCall(), alone
	if d.Listener.SharesTransactions && turn.Batch == nil && !d.retrying {
		how = sharing
	} else if h.Timeout == 0 && turn.Batch == nil && !d.retrying {
		// A handler's timeout must not run during another's commit.
		how = following
	}
	tx, failed := rows.begin(ctx, how, d.Listener.Isolation)
	if failed != nil {
		return nil, failed
	}
	effects, failed := d.call(tx.Within(ctx), c, h, r, turn)
	var offsets []int64
	for i, r := range records {
		if r.Offset != record.NoOffset && (errs == nil || errs[i] == nil) {
			offsets = append(offsets, r.Offset)
		}
	}
	slices.Sort(offsets)
	switch {
	case failed != nil:
		failed = tx.Rollback(failed)
	case len(offsets) == 0 && errs != nil:
		c.Undo()
		failed = tx.Rollback(failure.New(failure.HandlerError, errors.Join(errNoneSucceeded, errors.Join(errs...))))
	case rows.steps != nil:
		failed = d.commitStep(ctx, rows.steps, tx, c, offsets, effects)
	default:
		failed = tx.Commit(offsets, inbox.Encode(effects))
	}
	if failed == nil {
		return effects, nil
	} else if failed.Kind == failure.Unavailable {
		// What single records have failed with may be the same trouble.
		clear(errs)
	}
	return nil, failed
}

// blamesData reports whether the database is well, and has refused a record's values.
func (d *Dispatcher) blamesData(failed *failure.Error) bool {
	return d.Listener.Inbox != nil && d.Listener.Inbox.BlamesData(failed)
}

// leave finishes a failed record with its dead letter or retry. Given an inbox, that takes the record's
// row, so that no transaction which is still under way, here or on a former owner, can commit too.
// That of a window or timer goes with the step which removes it.
func (d *Dispatcher) leave(ctx context.Context, t *Task, effects []*record.Out) (_ Result, left bool) {
	if d.Listener.Inbox != nil && t.Record.Offset != record.NoOffset {
		if d.Listener.Inbox.Down() {
			return d.after(outagePoll), false
		}
		tx, err := d.rowsOf(t.Record).Begin(ctx, 0)
		if err != nil {
			return d.awaitInbox(ctx, t, failure.New(failure.Unavailable, err)), false
		}
		if failed := tx.Commit([]int64{t.Record.Offset}, inbox.Encode(effects)); failed != nil {
			if result, busy := d.recall(ctx, t); busy {
				return result, false
			}
			return d.awaitInbox(ctx, t, failed), false
		}
	}
	t.Finished = true
	return Result{Effects: effects}, true
}
