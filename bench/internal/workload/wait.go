package workload

import (
	"context"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

const waitMillis = 10

// wait has a handler that sleeps. One backlog for both would take Spring minutes,
// so each gets what its concurrency could finish in the same time.
func wait(_ context.Context, b *Bench) (sizes, []entry, error) {
	turns := b.size(300, 30)
	return sizes{"workers": b.Workers, "wait ms": waitMillis, "keys": meter.Slots, "records per worker or thread": turns}, []entry{
		{"headwater", rig.Headwater, waiting{threads: b.Workers, members: 1, turns: turns}.run},
		{"spring", rig.Spring, waiting{threads: rig.Partitions, members: rig.Partitions, turns: turns}.run},
	}, nil
}

type waiting struct{ threads, members, turns int }

func (c waiting) run(ctx context.Context, t *trial) (result.Figures, error) {
	topic, err := t.newTopic(ctx)
	if err != nil {
		return nil, err
	}
	records := c.threads * c.turns
	w := newWindow(records, 0.25)
	plan := w.plan(meter.Orders, topic, c.threads)
	plan.WaitMillis = waitMillis
	p, err := t.start(plan)
	if err != nil {
		return nil, err
	}
	// Otherwise Spring's first thread would take a poll of all partitions, and hold up the rest.
	if err := t.awaitMembers(ctx, p, topic, c.members); err != nil {
		return nil, err
	}
	var source order.Source
	if err := t.Broker.Release(ctx, orders(topic, &source, records)); err != nil {
		return nil, err
	}
	figures, last, err := w.figures(ctx, p)
	if err != nil {
		return nil, err
	}
	return figures, checkDigest(last, source.Digest.Sum())
}
