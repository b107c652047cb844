package workload

import (
	"context"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo/reference"
)

// kongoBacklog drains the simulator's default world, exactly once.
func kongoBacklog(ctx context.Context, b *Bench) (sizes, []entry, error) {
	return kongoWith(ctx, b, false)
}

// kongoOnDisk does the same with the state in Pebble and in RocksDB.
func kongoOnDisk(ctx context.Context, b *Bench) (sizes, []entry, error) {
	return kongoWith(ctx, b, true)
}

func kongoWith(ctx context.Context, b *Bench, onDisk bool) (sizes, []entry, error) {
	world := kongoWorld
	world.Rounds = b.size(60, 1)
	topic, err := b.newTopic(ctx)
	if err != nil {
		return nil, nil, err
	}
	rehearsals := 2
	if b.Scale == 0 || onDisk {
		rehearsals = 1
	}
	var pass reference.Pass
	err = b.Broker.Fill(ctx, applied(&pass, topic, world.Events()))
	backlog := eventBacklog{meter.Kongo, topic, pass.Events, pass.Violations, rehearsals, onDisk}
	entries := []entry{{"headwater", rig.Headwater, backlog.drain}, {"streams", rig.Streams, backlog.drain}}
	if lean := backlog; !onDisk {
		lean.job = meter.LeanKongo
		entries = append(entries, entry{"lean", rig.Headwater, lean.drain})
	}
	return sizes{
		"locations": world.Warehouses + world.Trucks, "goods": world.Goods, "events": pass.Events,
		"violations": len(pass.Violations), "Streams threads": b.StreamsThreads, "Streams rehearsals": rehearsals,
	}, entries, err
}

type eventBacklog struct {
	job        meter.Job
	topic      string
	events     int
	violations []reference.Violation
	rehearsals int
	onDisk     bool
}

func (e eventBacklog) drain(ctx context.Context, t *trial) (result.Figures, error) {
	if err := t.createViolations(ctx); err != nil {
		return nil, err
	}
	w := newWindow(e.events, 0.3)
	plan := w.plan(e.job, e.topic, t.threads())
	plan.Rehearsals, plan.OnDisk = e.rehearsals, e.onDisk
	p, err := t.start(plan)
	if err != nil {
		return nil, err
	}
	figures, _, err := w.figures(ctx, p)
	if err != nil {
		return nil, err
	}
	return figures, t.checkViolations(ctx, p, e.topic, e.violations)
}
