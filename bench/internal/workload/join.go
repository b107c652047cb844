package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	events "github.com/headwater/headwater/handlers/orders"
)

// openOrders is how many orders follow one before its first payment does, and again before its second.
const openOrders = 5000

// join drains orders and their payments from two topics, and emits each order once it is paid.
func join(ctx context.Context, b *Bench) (sizes, []entry, error) {
	j := joinBacklog{orders: b.size(300_000, 2*openOrders), rehearsals: b.size(2, 1)}
	var err error
	if j.topic, err = b.newTopic(ctx); err != nil {
		return nil, nil, err
	}
	payments := meter.Plan{Topic: j.topic}.Payments()
	if err := b.Broker.Create(ctx, rig.Partitions, payments, payments+"-dlt"); err != nil {
		return nil, nil, err
	}
	began := time.Now().Add(-time.Hour)
	err = b.Broker.Fill(ctx, func(yield func(*kgo.Record) bool) {
		for i := range j.orders + 2*openOrders {
			for step, n := range []int{i, i - openOrders, i - 2*openOrders} {
				id := fmt.Sprint("order-", n)
				r := jsonRecord(payments, id, events.PaymentReceived, events.Payment{Order: id, Amount: 600})
				if step == 0 {
					r = jsonRecord(j.topic, id, events.OrderPlaced, events.Order{ID: id, Customer: fmt.Sprint("customer-", n%1000), Total: 1200})
				}
				if r.Timestamp = began.Add(time.Duration(i) * time.Millisecond); n >= 0 && n < j.orders && !yield(r) {
					return
				}
			}
		}
	})
	return sizes{"orders": j.orders, "payments": 2 * j.orders, "Streams threads": b.StreamsThreads, "Streams rehearsals": j.rehearsals},
		[]entry{{"headwater", rig.Headwater, j.drain}, {"streams", rig.Streams, j.drain}}, err
}

type joinBacklog struct {
	topic              string
	orders, rehearsals int
}

func (j joinBacklog) drain(ctx context.Context, t *trial) (result.Figures, error) {
	if err := t.createViolations(ctx); err != nil {
		return nil, err
	}
	w := newWindow(3*j.orders, 0.3)
	plan := w.plan(meter.Join, j.topic, t.threads())
	plan.Rehearsals = j.rehearsals
	p, err := t.start(plan)
	if err != nil {
		return nil, err
	}
	figures, _, err := w.figures(ctx, p)
	for _, topic := range []string{j.topic, plan.Payments()} {
		if err == nil {
			err = t.awaitCommits(ctx, p, topic)
		}
	}
	if err != nil {
		return nil, err
	}
	paid, outcomes := map[string]bool{}, 0
	err = t.Broker.Read(ctx, meter.Plan{Group: t.group}.Violations(), func(r *kgo.Record) { paid[string(r.Key)], outcomes = true, outcomes+1 })
	if err == nil && (outcomes != j.orders || len(paid) != j.orders) {
		err = fmt.Errorf("%w: %d outcomes for %d of %d orders", ErrWrongWork, outcomes, len(paid), j.orders)
	}
	return figures, err
}
