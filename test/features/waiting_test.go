package features_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

const waitingBound = 64 << 10

// waiting is an app with little room, whose handler checks the order of its records and how much memory the others take.
type waiting struct {
	*listenertest.App
	t       *testing.T
	metrics prometheus.Gatherer

	mu            sync.Mutex
	handled       int
	last          time.Time
	memory, files float64
}

func startWaiting(t *testing.T, modules func(*waiting) fx.Option) *waiting {
	t.Parallel()
	w := &waiting{t: t}
	w.App = listenertest.New(t, modules(w), fx.Supply(&service{}), fx.Populate(&w.metrics), app.Env(map[string]string{"MAX_IN_FLIGHT_BYTES": fmt.Sprint(waitingBound)}))
	return w
}

// gauge returns a listener's, and the value of its other label.
func (w *waiting) gauge(group, name, label string) (value float64, other string) {
	families, _ := w.metrics.Gather()
	for _, family := range families {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, l := range m.GetLabel() {
				labels[l.GetName()] = l.GetValue()
			}
			if family.GetName() == "headwater_"+name && labels["listener"] == group && labels["in"] == label {
				return m.GetGauge().GetValue(), labels["held_by"]
			}
		}
	}
	return -1, ""
}

func (w *waiting) sample() {
	memory, _ := w.gauge("g", "waiting_bytes", "memory")
	files, _ := w.gauge("g", "waiting_bytes", "files")
	w.memory, w.files = max(w.memory, memory), max(w.files, files)
}

func (w *waiting) handler() listener.Option {
	return listener.OnEvery(func(_ *relay, ctx context.Context, _ string) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if state.EventTime(ctx).Before(w.last) {
			w.t.Errorf("%v follows %v", state.EventTime(ctx), w.last)
		}
		if w.last, w.handled = state.EventTime(ctx), w.handled+1; w.handled%100 == 1 {
			w.sample()
		}
		return nil
	})
}

var kilobyte = strings.Repeat("x", 1000)

func (w *waiting) requireBounded(records int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.handled != records || w.memory > waitingBound || w.files < 10*waitingBound {
		w.t.Errorf("%d of %d records were handled, with at most %v bytes waiting in memory and %v in files", w.handled, records, w.memory, w.files)
	}
}

func TestAStepThatStartsAfterASkewedBacklogKeepsWhatWaitsWithinItsBound(t *testing.T) {
	const records = 1000
	var control *app.Control
	w := startWaiting(t, func(w *waiting) fx.Option {
		return fx.Options(fx.Populate(&control), step("g", listener.After("busy", "slow"), listener.OnDemand(), w.handler()),
			feeder("busy"), feeder("slow", listener.OnDemand()))
	})
	began := w.Now()
	w.Stop()
	for n := range records {
		stamped(w.App, "busy", fmt.Sprint(n), kilobyte, began.Add(time.Duration(n/2)*time.Second))
	}
	stamped(w.App, "slow", "k", "first of all", began.Add(-time.Second))
	w.Advance(time.Hour)
	w.Start()
	equal(t, nil, control.Resume("g"))
	w.Advance(time.Second)
	at, heldBy := w.gauge("g", "watermark_seconds", "")
	equal(t, "0 slow 0", fmt.Sprint(at, " ", heldBy, " ", w.handled))
	equal(t, nil, control.Resume("slow"))
	w.Advance(time.Second)
	w.requireBounded(records + 1)
}

func feeder(name string, options ...listener.Option) fx.Option {
	return step(name, append(options, listener.Topics(name), listener.Lateness(time.Second), listener.Feeds[string]("g"),
		listener.OnEvery(func(r *relay, ctx context.Context, text string) error { return r.Next.Emit(ctx, "all", text) }))...)
}

func TestALatenessThatHoldsTenTimesTheBoundKeepsWhatWaitsWithinIt(t *testing.T) {
	const records = 1000
	w := startWaiting(t, func(w *waiting) fx.Option {
		return step("g", listener.Topics("in"), listener.Lateness(time.Hour), w.handler())
	})
	w.Stop()
	for n := range records {
		stamped(w.App, "in", "k", kilobyte, w.Now().Add(-time.Duration(n*7919%1800)*time.Second))
	}
	w.Start()
	w.Advance(40 * time.Minute)
	w.Stop()
	w.Start()
	w.Advance(time.Hour)
	w.requireBounded(records)
	equal(t, 0, len(w.DeadLetters("in")))
}

func TestTheMetricNamesASilentPartition(t *testing.T) {
	w := startWaiting(t, func(w *waiting) fx.Option {
		return fx.Options(app.Topics(app.Topic{Name: "in", Partitions: 2}), step("g", listener.Topics("in"), listener.OutOfOrder(0), w.handler()))
	})
	w.Send("in", "k", "text")
	_, heldBy := w.gauge("g", "watermark_seconds", "")
	equal(t, fmt.Sprint("in/", 1-w.Records("in")[0].Partition), heldBy)
}

func TestTheSeedDecidesHowPartitionsInterleave(t *testing.T) {
	t.Parallel()
	run := func(seed uint64, takes time.Duration) string {
		s := &service{t: t}
		slowly := func(s *service, ctx context.Context, text string) error {
			time.Sleep(takes)
			return s.Handle(ctx, text)
		}
		a := listenertest.New(t, listenertest.Seed(seed), s.on(listener.OnEvery(slowly), listener.PartitionOrder()))
		a.Stop()
		for n := range 40 {
			a.Send("in", fmt.Sprint(n), fmt.Sprint(n))
		}
		a.Start()
		return strings.Join(s.take(), " ")
	}
	var orders []string
	for seed := range uint64(6) {
		orders = append(orders, run(seed+1, 0))
	}
	if again := run(1, 40*time.Millisecond); again != orders[0] || len(slices.Compact(slices.Sorted(slices.Values(orders)))) < 3 {
		t.Errorf("the seeds 1 to 6, and then 1 with a slow handler, give\n%s\n%s", strings.Join(orders, "\n"), again)
	}
}

func TestMarksAreNoLag(t *testing.T) {
	w := startWaiting(t, func(w *waiting) fx.Option {
		return step("g", listener.Topics("in"), listener.Repartition(), listener.Lateness(time.Second), w.handler())
	})
	w.Send("in", "k", "text")
	for range 5 {
		w.Advance(time.Second)
	}
	if lag, _ := w.gauge("g", "lag", ""); lag != 0 || len(w.Records("g-repartition")) < 5 {
		t.Errorf("an idle step lags by %v among %d records", lag, len(w.Records("g-repartition")))
	}
}
