package process

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

var start = time.Unix(1e9, 0)

// workerOf serves a listener of topic in, whose clock stands still.
func workerOf(l plan.Listener, h *plan.Handler) *Worker {
	topic := func(name string) *record.Topic {
		t := &record.Topic{Name: name}
		t.Learn(record.Facts{Partitions: 1, MaxBytes: 1 << 20})
		return t
	}
	l.Group, l.Topics, l.Outputs, l.Router = "g", []string{"in"}, []string{"out"}, plan.Router{Fallback: h, Handlers: []*plan.Handler{h}}
	return New(Config{
		Scope:   call.Scope{Listener: &l, Topics: map[string]*record.Topic{"out": topic("out")}, MaxEffectBytes: 1 << 20, Log: zap.NewNop(), Clock: clock.NewFake(start)},
		Metrics: metrics.ForListener(prometheus.NewRegistry(), "g", func() metrics.Snapshot { return metrics.Snapshot{} }), Exit: topic,
	}).NewWorker()
}

func tasksOf(values ...string) (tasks []*Task) {
	for i, value := range values {
		tasks = append(tasks, &Task{Record: &record.Record{TopicPartition: record.TopicPartition{Topic: "in"}, Offset: int64(i), Value: []byte(value)}})
	}
	return tasks
}

func topicsOf(r Result) (names []string) {
	for _, out := range r.Effects {
		names = append(names, out.Topic.Name)
	}
	return names
}

func emitsAnd(err error) func(context.Context, *record.Record) error {
	return func(ctx context.Context, _ *record.Record) error {
		_ = call.From(ctx).Emit("out", new(record.Out))
		return err
	}
}

func TestARecordEndsWithItsEmitsOrElseInOneOtherTopic(t *testing.T) {
	down := errors.New("down")
	for name, c := range map[string]struct {
		err      error
		delays   []time.Duration
		replayed bool
		waits    []time.Duration
		want     []string
	}{
		"success":             {want: []string{"out"}},
		"success, in rebuild": {replayed: true},
		"a passing failure":   {err: down, waits: []time.Duration{time.Second, 2 * time.Second}, want: []string{"in-dlt"}},
		"with a retry topic":  {err: down, delays: []time.Duration{time.Minute}, waits: []time.Duration{time.Second, 2 * time.Second}, want: []string{"in-retry"}},
		"a permanent failure": {err: failure.New(failure.Permanent, down), delays: []time.Duration{time.Minute}, want: []string{"in-dlt"}},
		"that, in a rebuild":  {err: failure.New(failure.Permanent, down), replayed: true},
	} {
		w := workerOf(plan.Listener{RetryDelays: c.delays}, &plan.Handler{Handle: emitsAnd(c.err), Retry: plan.Retry{Attempts: 3, First: time.Second, Max: time.Minute}})
		tasks, waits, topics := tasksOf("a"), []time.Duration(nil), []string(nil)
		for tasks[0].Muted = c.replayed; !tasks[0].Finished && len(waits) < 10; {
			result := w.Attempt(t.Context(), tasks, nil)
			if topics = append(topics, topicsOf(result)...); result.Next == Again {
				waits = append(waits, result.At.Sub(start))
			}
		}
		if !slices.Equal(waits, c.waits) || !slices.Equal(topics, c.want) {
			t.Errorf("%s: waited %v and wrote to %v, want %v and %v", name, waits, topics, c.waits, c.want)
		}
	}
}

func TestAHandOverUsesNoAttemptAndFinishesNothing(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	tasks := tasksOf("a")
	result := workerOf(plan.Listener{}, &plan.Handler{Retry: plan.Retry{Attempts: 1}, Handle: func(ctx context.Context, r *record.Record) error {
		defer giveUp()
		return emitsAnd(nil)(ctx, r)
	}}).Attempt(ctx, tasks, nil)
	if result.Next != Abandoned || result.Effects != nil || tasks[0].Finished || tasks[0].tried() {
		t.Errorf("got %+v for %+v", result, tasks[0])
	}
}

func TestABatchWaitsToFillAndThenFailsOnlyTheRecordsThatItNames(t *testing.T) {
	w := workerOf(plan.Listener{}, &plan.Handler{Retry: plan.Retry{Attempts: -1}.Filled(), Batch: &plan.Batch{
		Records: 3, Bytes: 100, Wait: time.Second, Handle: func(_ context.Context, _ []*record.Record, errs []error) error {
			errs[0], errs[1] = errors.New("down"), failure.New(failure.Permanent, errors.New("bad"))
			return nil
		},
	}})
	tasks := tasksOf("a", "b", "c", "d")
	tasks[0].Since = start
	if result := w.Attempt(t.Context(), tasks[:2], nil); result.Next != Gather || result.At != start.Add(time.Second) {
		t.Fatalf("two of three records gave %+v", result)
	}
	result := w.Attempt(t.Context(), tasks, nil)
	if !tasks[0].Retries || tasks[0].Finished || !tasks[1].Finished || !tasks[2].Finished || tasks[3].Finished || !result.Failed || !slices.Equal(topicsOf(result), []string{"in-dlt"}) {
		t.Errorf("got %+v", result)
	}
}
