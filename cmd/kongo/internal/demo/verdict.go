package demo

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

// verdict compares what the replicas reported with the reference pass.
type verdict struct {
	events, expected, reported int
	difference                 reference.Difference
}

func (v verdict) err() error {
	switch {
	case !v.difference.Exact():
		return errors.New("the violations in Kafka are not exact: " + v.difference.String())
	case v.expected == 0:
		return errors.New("the events broke no rule, so the comparison shows nothing: raise --rate")
	}
	return nil
}

type line struct {
	Label string `json:"label"`
	Count int    `json:"count"`
}

func (v verdict) lines() []line {
	return []line{
		{"events", v.events},
		{"violations expected", v.expected},
		{"violations in Kafka", v.reported},
		{"missing", len(v.difference.Missing)},
		{"duplicated", len(v.difference.Duplicated)},
		{"unexpected", len(v.difference.Unexpected)},
		{"out of order", len(v.difference.Misordered)},
	}
}

// shownVerdict is for the page. Failure is empty if the output was exact.
type shownVerdict struct {
	Events     int    `json:"events"`
	Violations int    `json:"violations"`
	Lines      []line `json:"lines"`
	Failure    string `json:"failure"`
}

func (v verdict) shown() *shownVerdict {
	shown := &shownVerdict{Events: v.events, Violations: v.reported, Lines: v.lines()}
	if err := v.err(); err != nil {
		shown.Failure = err.Error()
	}
	return shown
}

// judge reads both topics to their ends, after every writer has stopped.
func (w *watcher) judge(ctx context.Context) (verdict, error) {
	events, err := inspect.NewReader(w.eventsTopic, w.options...)
	if err != nil {
		return verdict{}, err
	}
	defer events.Close()
	var pass reference.Pass
	if err := w.readToEnd(ctx, events, w.eventsTopic, func(r *kgo.Record) { pass.Apply(eventType(r), r.Key, r.Value) }); err != nil {
		return verdict{}, err
	}
	if err := w.readToEnd(ctx, w.reader, w.violationsTopic, w.collect); err != nil {
		return verdict{}, err
	}
	return verdict{
		events:     pass.Events,
		expected:   len(pass.Violations),
		reported:   len(w.reported),
		difference: reference.Compare(pass.Violations, w.reported),
	}, w.garbled
}

func (w *watcher) readToEnd(ctx context.Context, reader *inspect.Reader, topic string, visit func(*kgo.Record)) error {
	spans, err := inspect.Spans(ctx, w.admin, topic)
	if err != nil {
		return err
	}
	return reader.ReadThrough(ctx, spans, visit)
}
