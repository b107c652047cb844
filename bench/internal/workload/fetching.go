package workload

import (
	"context"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// distance is dispatch from a broker that is far away.
func distance(ctx context.Context, b *Bench) (sizes, []entry, error) {
	records := b.size(1_500_000, 20_000)
	near, err := fillOrders(ctx, b, records)
	far := near
	far.far = true
	return sizes{"records": records, "round trip ms": int(rig.RoundTrip.Milliseconds())}, []entry{
		{"far", rig.Headwater, far.drain},
		{"near", rig.Headwater, near.drain},
		{"spring, far", rig.Spring, far.drain},
	}, err
}

// partitions drains the same orders from few partitions and from many.
func partitions(ctx context.Context, b *Bench) (sizes, []entry, error) {
	records, count := b.size(1_500_000, 20_000), b.size(1000, 70)
	few, err := fillOrders(ctx, b, records)
	if err != nil {
		return nil, nil, err
	}
	topic, err := b.newTopicOf(ctx, count)
	if err != nil {
		return nil, nil, err
	}
	many := few
	many.topic = topic
	return sizes{"records": records, "few": rig.Partitions, "many": count}, []entry{
		{"few", rig.Headwater, few.time},
		{"many", rig.Headwater, many.time},
	}, b.Broker.Fill(ctx, orders(topic, new(order.Source), records))
}

// time measures from the start of the process to the last record.
func (o orderBacklog) time(ctx context.Context, t *trial) (result.Figures, error) {
	last := int64(o.records)
	p, err := t.start(meter.Plan{Job: meter.Orders, Topic: o.topic, Marks: []int64{last}, ProfileTo: last})
	if err != nil {
		return nil, err
	}
	marks, err := p.Await(ctx, last)
	if err != nil {
		return nil, err
	}
	figures := result.Figures{result.Seconds: time.Unix(0, marks[0].At).Sub(p.Started).Seconds(), result.CPUSeconds: marks[0].CPU.Seconds()}
	if figures[result.PeakRSS], err = peakMiB(p); err != nil {
		return nil, err
	}
	return figures, checkDigest(marks[0], o.digest)
}
