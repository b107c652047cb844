package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shadow"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

const (
	// A record that is explained gets that many attempts at most, and an outage that many looks.
	explainedAttempts, explainedOutages = 3, 40
	// maxDue bounds the timers that follow one record, since each may set another.
	maxDue = 10_000
)

// explainer takes one key through the listener's handlers from an empty state, with the clock at each record's time.
type explainer struct {
	worker  *process.Worker
	clock   *clock.Fake
	cells   *store.Cells
	journal store.Journal
	// values has the entries as the steps have shown them.
	values map[store.Key]json.RawMessage
	// wake and deadline are when the key is next due, on the wall clock and in time order.
	wake, deadline time.Time
	tell           func(shadow.Step) error
}

// Explain tells what each of a key's records, windows and timers does. It stands in for Run, and stores nothing in Kafka.
func (e *Engine) Explain(ctx context.Context, key []byte, tell func(shadow.Step) error) error {
	if err := e.cluster.Prepared(ctx); err != nil {
		return err
	}
	for _, topic := range e.listener.Outputs {
		if err := e.clusters.Of(topic).Prepared(ctx); err != nil {
			return err
		}
	}
	entries, gaps, err := e.history(ctx, key)
	if len(entries) == 0 {
		gaps = append(gaps, "The listener's topics have no record with that key.")
	}
	for _, gap := range gaps {
		if err == nil {
			err = tell(shadow.Step{Kind: "note", Note: gap})
		}
	}
	if err != nil || len(entries) == 0 {
		return err
	}
	x, err := e.newExplainer(ctx, entries, tell)
	for i := 0; i < len(entries) && err == nil; i++ {
		entry, until := entries[i], time.Now()
		task := process.Task{Record: entry.Record, Watermark: entry.Time.UTC()}
		if entry.Now, entry.Until = entry.Time, entry.Time; e.listener.Time != nil {
			task.Entry = entry
		}
		if i+1 < len(entries) {
			until = entries[i+1].Time.UTC()
		}
		if err = x.finish(ctx, &task, entry.Time.UTC()); err == nil {
			err = x.fireUntil(ctx, entry.Record, until)
		}
	}
	return err
}

func (e *Engine) newExplainer(ctx context.Context, entries []*order.Entry, tell func(shadow.Step) error) (*explainer, error) {
	x, config := &explainer{clock: clock.NewFake(time.Now()), values: map[store.Key]json.RawMessage{}, tell: tell}, e.dispatcher.Config
	config.Clock, config.Workers, config.Exit = x.clock, nil, func(name string) *record.Topic {
		topic := &record.Topic{Name: name}
		topic.Learn(record.Facts{Partitions: math.MaxInt32, MaxBytes: math.MaxInt32})
		return topic
	}
	if len(e.listener.Stores) > 0 {
		// One in memory cannot fail.
		cold, _, _ := store.InMemory{}.Open(ctx, 0, store.Changelog{}, nil)
		x.cells, config.Changelog = store.NewCells(cold, store.Limits{Bytes: cellBytes}), cmp.Or(config.Changelog, config.Exit("changelog"))
	}
	x.worker = process.New(config).NewWorker()
	if e.listener.Inbox == nil {
		return x, nil
	}
	// Under a name of its own, the database has seen none of the records.
	name := inbox.Name{Group: e.group + "-" + rand.Text()}
	rows, _, err := e.listener.Inbox.Open(ctx, name)
	var steps *inbox.Steps
	if x.cells != nil && err == nil {
		steps = inbox.NewSteps(rows, 0, 0, nil)
		steps.Stored(nil)
	}
	opened := map[record.TopicPartition]bool{}
	for _, entry := range entries {
		if name.TopicPartition = entry.Record.TopicPartition; err == nil && !opened[name.TopicPartition] {
			rows, _, err = e.listener.Inbox.Open(ctx, name)
			opened[name.TopicPartition] = true
			x.worker.UseInbox(name.TopicPartition, rows, 0, steps, func() {})
		}
	}
	return x, err
}

// fireUntil gives the key a tick at each time that it is due after a record.
func (x *explainer) fireUntil(ctx context.Context, last *record.Record, until time.Time) error {
	for range maxDue {
		at := x.wake
		if at.IsZero() || !x.deadline.IsZero() && x.deadline.Before(at) {
			at = x.deadline
		}
		if at.IsZero() || at.After(until) {
			return nil
		} else if at.Equal(timeline.AtOnce) || at.Before(x.clock.Now()) {
			at = x.clock.Now()
		}
		tick := process.Tick(last.TopicPartition, last.Key, at)
		if x.worker.Listener.Time != nil {
			tick.Entry = &order.Entry{Position: order.Position{Time: record.TimeOf(at)}, Now: record.TimeOf(at), Until: record.TimeOf(at)}
		}
		x.wake, x.deadline = time.Time{}, time.Time{}
		if err := x.finish(ctx, &tick, at); err != nil {
			return err
		}
	}
	return fmt.Errorf("the key's timers fire more than %d times after one record", maxDue)
}

// finish tells of each of the task's turns that does anything.
func (x *explainer) finish(ctx context.Context, t *process.Task, at time.Time) error {
	var failures []string
	for outages, now := 0, at; !t.Finished; {
		x.clock.Advance(now.Sub(x.clock.Now()), func() {})
		x.worker.Rest()
		result := x.worker.Attempt(ctx, []*process.Task{t}, x.cells)
		step := shadow.Step{Kind: "due", Time: at.UTC(), Changes: x.take(&result)}
		switch last, _ := t.Trouble(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case result.Failed && last.Kind == failure.Unavailable:
			if outages++; outages == explainedOutages || !clock.Sleep(ctx, 250*time.Millisecond) {
				return errors.Join(last, ctx.Err())
			}
		case result.Failed || result.Next == process.Hold:
			if failures = append(failures, last.Error()); len(failures) >= explainedAttempts && !t.GiveUp() {
				return last
			}
		case t.Finished && t.Record.Offset != record.NoOffset:
			r := t.Record
			step.Kind, step.Input = "record", &shadow.Message{Topic: r.Topic, Partition: &r.Partition, Offset: &r.Offset, Key: r.Key, Headers: r.Headers, Value: r.Value}
		}
		for _, out := range result.Effects {
			step.Emits = append(step.Emits, shadow.Message{Topic: out.Topic.Name, Key: out.Key, Headers: out.Headers, Value: out.Value})
		}
		if result.Next == process.Again {
			now = result.At
		}
		if step.Input != nil || len(step.Changes)+len(step.Emits) > 0 {
			if step.Failures, failures = failures, nil; x.tell(step) != nil {
				return errors.New("the explanation cannot be printed")
			}
		}
	}
	return nil
}

// take keeps a turn's changes, and returns those of the declared state.
func (x *explainer) take(result *process.Result) (changes []shadow.Change) {
	x.wake, x.deadline = *cmp.Or(result.Wake, &x.wake), *cmp.Or(result.Deadline, &x.deadline)
	if result.Cell == nil {
		return nil
	}
	result.Cell.Written(0, func(name string, entry store.Entry) bool {
		key, value := store.Key{Store: name, Field: entry.Field}, x.readable(name, entry.Value)
		if !strings.HasPrefix(name, changelog.Internal) && string(x.values[key]) != string(value) {
			changes, x.values[key] = append(changes, shadow.Change{State: name, Field: entry.Field, Before: x.values[key], After: value}), value
		}
		return true
	})
	x.journal.Add(result.Cell)
	return changes
}

// readable returns an entry as JSON, which is a string in base64 for one that has no such form.
func (x *explainer) readable(name string, value store.Value) json.RawMessage {
	data, err := value.Encoded()
	if data == nil || err == nil && json.Valid(data) {
		return data
	}
	l := x.worker.Listener
	if i := slices.Index(l.Stores, l.Store(name)); i >= 0 && l.Codecs[i].JSON != nil {
		if decoded, err := l.Codecs[i].JSON(data); err == nil {
			return decoded
		}
	}
	// Bytes always encode.
	data, _ = json.Marshal(data)
	return data
}
