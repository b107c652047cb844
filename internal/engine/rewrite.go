package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

var errRowsLost = errors.New("the database has gone back in time")

// rewrite handles again, with no emits, those finished records whose rows the database has lost. The
// group's commit stays as it is, so whoever is interrupted here leaves the same task to the next owner.
func (l inboxLoader) rewrite(ctx context.Context, log source.Log, state inbox.State) error {
	id, listener := log.Commit.TopicPartition, l.dispatcher.Listener
	book, _ := ledger.Restore(log.Commit.Offset, log.Commit.Metadata)
	from, end, group := state.FirstMissing(log.Committed.FirstWritten), book.End(), cmp.Or(listener.Parent, listener.Group)
	refuse := func(reason, cure string) error {
		accept := "headwater seek " + listener.Group + " --to committed"
		if len(listener.Stores) > 0 {
			accept += " --keep-state"
		}
		return fmt.Errorf("%w: it may lack the writes for %s from offset %d to %d, %s; give the service a database that has them, or stop all replicas "+
			"and %s, or do without them with `%s`", errRowsLost, id, from, end, reason, cure, accept)
	}
	const again, gone = "move the group back with `headwater seek` to write and emit again", "and Kafka no longer has all of those records"
	switch repair := "have them written with `headwater repair " + group + "`"; {
	case state.Relay:
		return nil
	case from < min(log.Low, end):
		return refuse(gone, again)
	case !state.KnowsGroup:
		// The service's own tables may have been copied without Headwater's.
		return refuse("as it has never seen that group", repair)
	case len(listener.Stores) > 0 && end > 0:
		return refuse("which the listener's state has moved past", repair)
	case from >= end:
		return nil
	}
	departed, err := l.departures(ctx, id, from)
	if err != nil {
		return err
	}
	l.log.Warn("the database has gone back in time; writing its missing rows again, with no emits", fieldsOf(id, zap.Int64("from", from), zap.Int64("to", end))...)
	reader, err := l.connect(id.Topic)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // It has only read.
	worker := l.dispatcher.NewWorker()
	for reader.Resume(id, kafka.Position{Offset: from, Epoch: log.Epoch, TopicID: log.TopicID}); from < end; {
		batches, err := reader.Poll(ctx, kafka.MaxPollRecords)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		for _, b := range batches {
			if b.LogStart > from && b.First() > from {
				return refuse(gone, again)
			}
			finished := slices.DeleteFunc(slices.Clone(b.Records), func(r *record.Record) bool {
				return r.Offset < from || !partition.Finished(book, r) || departed.has(r, listener.ReadsRetries())
			})
			if err := replay(ctx, worker, finished); err != nil {
				return err
			}
			from = max(from, b.Next)
		}
	}
	l.log.Info("the database has its missing rows", fieldsOf(id)...)
	return nil
}

// replay takes the records one at a time. One that has to wait holds up only those that must follow it.
func replay(ctx context.Context, worker *process.Worker, records []*record.Record) error {
	type waiting struct {
		process.Task
		due time.Time
	}
	var left []*waiting
	for _, r := range records {
		left = append(left, &waiting{Task: process.Task{Record: r, Muted: true}})
	}
	for range clock.Every(ctx, 10*time.Millisecond) {
		held := map[string]bool{}
		left = slices.DeleteFunc(left, func(t *waiting) bool {
			key := string(t.Record.Key)
			if worker.Listener.Order == plan.ByPartition {
				key = ""
			}
			if !held[key] && !t.due.After(worker.Clock.Now()) && ctx.Err() == nil {
				worker.Rest()
				t.due = worker.Attempt(ctx, []*process.Task{&t.Task}, nil).At
			}
			held[key] = held[key] || !t.Finished
			return t.Finished
		})
		if len(left) == 0 {
			break
		}
	}
	return ctx.Err()
}
