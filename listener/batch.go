package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Batch says when a batch is handed over: at the first of these limits.
type Batch struct {
	// Records is at most 1,000. Zero means 500.
	Records int
	// Bytes counts keys and values. A larger record comes alone. Zero means 1 MiB.
	Bytes int
	// Wait is how long a record waits for others. Zero means 100 ms.
	Wait time.Duration
}

// OnBatch sends records to one method, many at a time. It takes all that no [On] or
// [OnTombstone] does. Records that cannot be decoded are dead-lettered and left out.
//
// A batch holds records of one partition, in order, and ends before a record for another
// handler. Batches that share no key may run at the same time, unless the listener has
// [PartitionOrder]. With state, a batch holds records of one key, whose state the method
// gets, and state.InTime gives each record's event time.
//
// An error fails every record of the batch, and drops its emits and changes. To fail only
// some, return [Failed]. Failed records are retried in a batch of their own, while their keys' later
// records wait, or go to the [RetryTopics].
//
// Other keys go on meanwhile, and a stuck key is parked, as long as the method also fails a failed
// record's later ones of the same key. If it first does otherwise for a key that is parked already,
// an at-least-once listener repeats those later records at a hand-over that comes before the failed
// one is done. An exactly-once listener gets a parked key's records one at a time.
//
// If an emit or a change of state is refused, as for its size, the batch is handled again in
// halves, so that only the record to blame is dead-lettered.
//
// With windows or timers, a batch ends before a record that closes a window or fires a timer of
// earlier batches. A listener without state that has both a database and emits runs a partition's
// batches one after another.
func OnBatch[S, P any](method func(S, context.Context, []P) error, limits Batch, options ...HandlerOption) Option {
	r := topology.Route{Role: topology.Every, Param: reflect.TypeFor[P](), Batched: true}
	r.Compile = func(env *topology.Environment, policy topology.Policy) (func(reflect.Value) *plan.Handler, error) {
		binder, err := binderOf[P](env, policy.Formats)
		if limits.Records < 0 || limits.Records > 1000 || limits.Bytes < 0 || limits.Wait < 0 {
			err = fmt.Errorf("listener.Batch%+v: no field may be negative, nor Records above 1,000", limits)
		}
		return func(v reflect.Value) *plan.Handler {
			service, _ := reflect.TypeAssert[S](v)
			return &plan.Handler{Formats: binder.Formats, EventTime: eventTimeOf(binder, policy), PlainTime: plainTimeOf(binder, policy), Batch: &plan.Batch{
				Records: cmp.Or(limits.Records, 500), Bytes: cmp.Or(limits.Bytes, 1<<20), Wait: cmp.Or(limits.Wait, 100*time.Millisecond),
				Handle: func(ctx context.Context, records []*record.Record, errs []error) error {
					return handleBatch(call.From(ctx).Batch, binder, records, errs, func(params []P) error { return method(service, ctx, params) })
				},
			}}
		}, err
	}
	return declareRoute[S](r, reflect.ValueOf(method), options)
}

// Failed is the error of a batch in which the record at that index failed and the
// others are done. Combine several with errors.Join. The batch's emits and changes are
// kept, so make none for a failed record; and to keep its key's order, fail the key's
// later records too. It returns nil for nil.
func Failed(index int, err error) error {
	if err == nil {
		return nil
	}
	return itemError{index, err}
}

type itemError struct {
	index int
	err   error
}

func (e itemError) Error() string { return fmt.Sprintf("record %d of the batch: %v", e.index, e.err) }

// Is stands in for Unwrap, through which one record's kind of failure would pass for
// that of a whole batch.
func (e itemError) Is(target error) bool { return errors.Is(e.err, target) }

func handleBatch[P any](batch *call.Batch, binder binding.Binder[P], records []*record.Record, errs []error, handle func([]P) error) error {
	params, positions := make([]P, 0, len(records)), make([]int, 0, len(records))
	for i, r := range records {
		param, err := binder.Bind(r)
		if err == nil {
			params, positions = append(params, param), append(positions, i)
		} else if failed := failure.OfCodec(failure.Undecodable, err); failed.Kind == failure.Unavailable {
			// The records behind it must not overtake it.
			return failed
		} else {
			errs[i] = failed
		}
	}
	if len(params) == 0 {
		return nil
	}
	if len(params) < len(records) {
		batch.Records = make([]*record.Record, len(params))
		for i, position := range positions {
			batch.Records[i] = records[position]
		}
	}
	err := handle(params)
	items, only := itemErrors(err)
	if !only {
		return err
	}
	for _, item := range items {
		// A nil pointer in an error panics when printed. Let it do so here.
		_ = item.err.Error()
		if item.index < 0 || item.index >= len(positions) {
			return fmt.Errorf("listener.Failed was given index %d in a batch of %d: %w", item.index, len(positions), err)
		}
	}
	for _, item := range items {
		errs[positions[item.index]] = item.err
	}
	return nil
}

// itemErrors reports whether err consists only of those, however wrapped and joined.
func itemErrors(err error) (items []itemError, only bool) {
	switch err := err.(type) { //nolint:errorlint // This is the walk that errors.As does, over all branches.
	case itemError:
		return []itemError{err}, true
	case *failure.Error:
		items, only = itemErrors(err.Err)
		for i, item := range items {
			items[i].err = &failure.Error{Kind: err.Kind, Err: item.err, After: err.After}
		}
		return items, only
	case interface{ Unwrap() error }:
		return itemErrors(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			more, only := itemErrors(inner)
			if !only {
				return nil, false
			}
			items = append(items, more...)
		}
	}
	return items, len(items) > 0
}
