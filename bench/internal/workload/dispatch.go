package workload

import (
	"context"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// dispatch drains a backlog of orders with a trivial handler. It also gives the
// figures for memory and start-up.
func dispatch(ctx context.Context, b *Bench) (sizes, []entry, error) {
	records := b.size(1_500_000, 20_000)
	whole, err := fillOrders(ctx, b, records)
	if err != nil {
		return nil, nil, err
	}
	same := whole
	same.sameDecoder = true
	tenth, err := fillOrders(ctx, b, records/10)
	return sizes{"records": records, "Spring threads": b.SpringThreads}, []entry{
		{"headwater", rig.Headwater, whole.drain},
		{"spring", rig.Spring, whole.drain},
		{"watermill", rig.Watermill, whole.drain},
		{"confluent", rig.Confluent, whole.drain},
		{"confluent, same decoder", rig.Confluent, same.drain},
		{"franz", rig.Franz, whole.drain},
		{"franz, same decoder", rig.Franz, same.drain},
		{"headwater, tenth of the backlog", rig.Headwater, tenth.drain},
	}, err
}

type orderBacklog struct {
	topic            string
	records          int
	digest           int64
	sameDecoder, far bool
	format           meter.Format
	registry         string
	settings         []string
}

func fillOrders(ctx context.Context, b *Bench, records int) (orderBacklog, error) {
	topic, err := b.newTopic(ctx)
	if err != nil {
		return orderBacklog{}, err
	}
	var source order.Source
	err = b.Broker.Fill(ctx, orders(topic, &source, records))
	return orderBacklog{topic: topic, records: records, digest: source.Digest.Sum()}, err
}

func (o orderBacklog) drain(ctx context.Context, t *trial) (result.Figures, error) {
	w := newWindow(o.records, 0.6)
	plan := w.plan(meter.Orders, o.topic, t.threads())
	plan.SameDecoder, plan.Format, plan.Registry = o.sameDecoder, o.format, o.registry
	if o.far {
		plan.Brokers = t.Broker.FarAddr
	}
	p, err := t.start(plan, o.settings...)
	if err != nil {
		return nil, err
	}
	figures, last, err := w.figures(ctx, p)
	if err != nil {
		return nil, err
	}
	first, _ := p.Mark(1)
	figures[result.FirstRecord] = secondsSinceStart(p, first)
	return figures, checkDigest(last, o.digest)
}
