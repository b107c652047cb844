package workload

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/lesson"
	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// design brings the same readings to the same goods in both of Kongo's designs.
func design(ctx context.Context, b *Bench) (sizes, []entry, error) {
	const locations = 10
	fanOut, n := b.size(50, 2), b.size(20_000, 500)
	topic, err := b.newTopic(ctx)
	if err != nil {
		return nil, nil, err
	}
	plan := meter.Plan{Topic: topic, Locations: locations, Goods: locations * fanOut, Marks: []int64{int64(n * fanOut)}}
	if err := b.Broker.Create(ctx, 1, slices.Collect(times(locations, plan.LocationTopic))...); err != nil {
		return nil, nil, err
	}
	var digest meter.Digest
	var records []*kgo.Record
	for i := range n {
		r := lesson.Reading{ID: fmt.Sprint("e", i), Location: i % locations, Time: "2026-03-01T08:05:00Z", Metric: "temp", Value: int64(i % 41)}
		for good := r.Location; good < plan.Goods; good += locations {
			digest.Fold(good, r.Excess(good))
		}
		key := fmt.Sprint("warehouse-", r.Location)
		records = append(records, jsonRecord(topic, key, "sensor", r), jsonRecord(plan.LocationTopic(r.Location), key, "sensor", r))
	}
	d := delivery{plan, digest.Sum()}
	return sizes{"locations": locations, "goods": plan.Goods, "readings": n}, []entry{
		{"one topic, one group", rig.Franz, d.as(meter.OneGroup).run},
		{"topic per location, group per good", rig.Franz, d.as(meter.GroupPerGood).run},
	}, b.Broker.Fill(ctx, slices.Values(records))
}

type delivery struct {
	plan   meter.Plan
	digest int64
}

func (d delivery) as(job meter.Job) delivery {
	d.plan.Job = job
	return d
}

// run times the whole process, since joining groups is part of a design's cost.
func (d delivery) run(ctx context.Context, t *trial) (result.Figures, error) {
	p, err := t.start(d.plan)
	if err != nil {
		return nil, err
	}
	marks, err := p.Await(ctx, d.plan.Marks...)
	if err != nil {
		return nil, err
	}
	last := marks[0]
	rss, err := peakMiB(p)
	if err != nil {
		return nil, err
	}
	return result.Figures{
		result.GoodsPerSecond: float64(last.Count) / secondsSinceStart(p, last),
		result.CPUSeconds:     last.CPU.Seconds(),
		result.PeakRSS:        rss,
	}, checkDigest(last, d.digest)
}
