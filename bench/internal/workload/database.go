package workload

import (
	"cmp"
	"context"
	"fmt"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/testkit/pgserver"
)

// database inserts a row for each order into PostgreSQL, which has its default settings. Each
// contender has as many connections for that as there are partitions.
func database(ctx context.Context, b *Bench) (sizes, []entry, error) {
	addr, err := child.FreeAddr()
	if err != nil {
		return nil, nil, err
	} else if b.Database, err = pgserver.New(ctx, addr); err != nil {
		return nil, nil, err
	}
	records, inBatches := b.size(60_000, 500), b.size(300_000, 2000)
	// Spring gets twice the records, and so twice the warm-up. Handlers' transactions get four fifths of a pool.
	const plain, guaranteed = rig.Partitions, rig.Partitions + rig.Partitions/5
	return sizes{"records": records, "records for Spring": 2 * records, "records in batches": inBatches, "connections": rig.Partitions}, []entry{
		{"headwater", rig.HeadwaterSQL, inserting{meter.InsertOnce, records, guaranteed}.run},
		{"headwater, shared transactions", rig.HeadwaterSQL, inserting{meter.InsertSharing, records, guaranteed}.run},
		{"no guarantee, a transaction each", rig.HeadwaterSQL, inserting{meter.InsertInTransaction, records, plain}.run},
		{"no guarantee, autocommit", rig.HeadwaterSQL, inserting{meter.InsertAlone, records, plain}.run},
		{"spring", rig.SpringSQL, inserting{meter.InsertInTransaction, 2 * records, plain}.run},
		{"headwater, batches", rig.HeadwaterSQL, inserting{meter.InsertBatchOnce, inBatches, guaranteed}.run},
		{"no guarantee, batches", rig.HeadwaterSQL, inserting{meter.InsertBatchAlone, inBatches, plain}.run},
	}, nil
}

type inserting struct {
	job           meter.Job
	records, pool int
}

func (c inserting) run(ctx context.Context, t *trial) (result.Figures, error) {
	topic, err := t.newTopic(ctx)
	if err = cmp.Or(err, t.Database.Exec(ctx, `DROP SCHEMA public CASCADE; CREATE SCHEMA public;
		CREATE TABLE orders (id text PRIMARY KEY, customer bigint, serial bigint); CHECKPOINT`)); err != nil {
		return nil, err
	}
	w, members, threads := newWindow(c.records, 0.5), 1, 0
	if t.contender == rig.SpringSQL {
		members, threads = rig.Partitions, rig.Partitions
	}
	p, err := t.start(w.plan(c.job, topic, threads),
		"DATABASE_ADDR="+t.Database.Addr, "DATABASE_URL="+t.Database.URL("postgres"), fmt.Sprint("DATABASE_MAX_CONNECTIONS=", c.pool))
	if err != nil {
		return nil, err
	} else if err := t.awaitMembers(ctx, p, topic, members); err != nil {
		return nil, err
	} else if err := t.Broker.Release(ctx, orders(topic, new(order.Source), c.records)); err != nil {
		return nil, err
	}
	figures, _, err := w.figures(ctx, p)
	if err != nil {
		return nil, err
	}
	// A contender counts a record before it commits it.
	check := fmt.Sprintf(`SELECT 1 / (count(*) = %d AND sum(serial) = %d)::int FROM orders`, c.records, c.records*(c.records+1)/2)
	if err := p.Until(ctx, "a row for each order", func() bool { return t.Database.Exec(ctx, check) == nil }); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrWrongWork, err)
	}
	return figures, nil
}
