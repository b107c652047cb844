package workload

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/handlers/kongo/simulator"
)

const (
	fanOutLocations = 100
	lowFanOut       = 10
)

// fanOut fills warehouses, and then times readings that trigger no rule, and
// readings that must be compared with all goods at their location.
func fanOut(_ context.Context, b *Bench) (sizes, []entry, error) {
	high, idle, shocks := b.size(1000, 20), b.size(100_000, 2000), b.size(5000, 200)
	return sizes{
			"locations": fanOutLocations, "low fan-out": lowFanOut, "high fan-out": high,
			"readings with no rule": idle, "readings with a rule": shocks,
		}, []entry{
			{"low fan-out", rig.Headwater, newStocked(lowFanOut, idle, shocks).run},
			{"high fan-out", rig.Headwater, newStocked(high, idle, shocks).run},
		}, nil
}

// stocked holds records without a topic, since each run has its own.
type stocked struct {
	fanOut              int
	setUp, idle, shocks []*kgo.Record
	violations          []reference.Violation
}

func newStocked(fanOut, idle, shocks int) stocked {
	var pass reference.Pass
	world := simulator.World{Warehouses: fanOutLocations, Goods: fanOutLocations * fanOut, Seed: 1}
	s := stocked{fanOut: fanOut}
	s.setUp = slices.Collect(applied(&pass, "", world.Events()))
	s.idle = slices.Collect(applied(&pass, "", readings(idle, "ozone", 0.1)))
	s.shocks = slices.Collect(applied(&pass, "", readings(shocks, kongo.Acceleration, 6)))
	s.violations = pass.Violations
	return s
}

func readings(n int, metric kongo.Metric, value float64) iter.Seq[kongo.Event] {
	at := kongo.At(time.Date(2026, time.March, 1, 1, 0, 0, 0, time.UTC))
	return times(n, func(i int) kongo.Event {
		envelope := kongo.Envelope{ID: fmt.Sprint(metric, "-", i), Location: fmt.Sprint(kongo.Warehouse, "-", i%fanOutLocations), Time: at}
		return kongo.Reading{Envelope: envelope, Metric: metric, Value: &value}
	})
}

func (s stocked) run(ctx context.Context, t *trial) (result.Figures, error) {
	topic, err := t.newTopic(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.Broker.Fill(ctx, copies(topic, s.setUp)); err != nil {
		return nil, err
	}
	idle := newWindow(len(s.idle), 0.1).after(int64(len(s.setUp)))
	shocks := newWindow(len(s.shocks), 0.1).after(idle.last)
	p, err := t.start(meter.Plan{
		Job: meter.Kongo, Topic: topic, ProfileFrom: idle.from, ProfileTo: shocks.to,
		Marks: []int64{idle.from, idle.to, idle.last, shocks.from, shocks.to, shocks.last},
	})
	if err != nil {
		return nil, err
	}
	phase := func(w window, records []*kgo.Record) (timing, error) {
		if err := t.awaitCommits(ctx, p, topic); err != nil {
			return timing{}, err
		}
		if err := t.Broker.Release(ctx, copies(topic, records)); err != nil {
			return timing{}, err
		}
		return w.time(ctx, p)
	}
	withNoRule, err := phase(idle, s.idle)
	if err != nil {
		return nil, err
	}
	withRule, err := phase(shocks, s.shocks)
	if err != nil {
		return nil, err
	}
	rss, err := peakMiB(p)
	if err != nil {
		return nil, err
	}
	return result.Figures{
		result.IdleReading:    1e6 / withNoRule.perCPUSecond,
		result.GoodsPerSecond: withRule.perSecond * float64(s.fanOut),
		result.PeakRSS:        rss,
	}, t.checkViolations(ctx, p, topic, s.violations)
}

func copies(topic string, records []*kgo.Record) iter.Seq[*kgo.Record] {
	return times(len(records), func(i int) *kgo.Record {
		r := records[i]
		return &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value, Headers: r.Headers}
	})
}
