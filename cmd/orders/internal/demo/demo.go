package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/devkit/stage"
)

const (
	partitions     = 6
	perSecond      = 100
	paymentTimeout = 5 * time.Second
	maxOrders      = 100_000
)

// demo belongs to one goroutine.
type demo struct {
	*stage.Stage
	shop
	admin *kadm.Client
}

// Run plays the demo with that many orders, and returns nil if all was exact. The program is the
// orders executable. No process or file is left when it returns.
func Run(ctx context.Context, program string, count int, out io.Writer) error {
	if count < 6 || count > maxOrders {
		return fmt.Errorf("orders must be from 6 to %d, not %d", maxOrders, count)
	}
	config := stage.Config{
		Program: program, Out: out, Limit: 3*time.Minute + 10*time.Duration(count)*time.Second/perSecond,
		Env: []string{"HEADWATER_DEVELOPMENT=true", fmt.Sprint("PAYMENT_TIMEOUT=", paymentTimeout), fmt.Sprint("KAFKA_PARTITIONS=", partitions)},
	}
	return stage.Run(ctx, config, func(ctx context.Context, s *stage.Stage) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond))
		if err != nil {
			return err
		}
		defer client.Close()
		d := &demo{Stage: s, shop: shop{client: client}, admin: kadm.NewClient(client)}
		if err := d.play(ctx, count); err != nil {
			return fmt.Errorf("the demo stopped early: %w", err)
		}
		return d.judge(ctx)
	})
}

func (d *demo) tell(event string) {
	d.Tellf("%5d orders  %s", len(d.outcomes), event)
}

func (d *demo) play(ctx context.Context, count int) error {
	d.Sayf("Settling %d orders and booking their payments, on an embedded broker and SQLite. An order has %s to be paid.\n", count, paymentTimeout)
	// A replica has all customers that were there when it started.
	if _, err := d.admin.CreateTopic(ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, orders.CustomersTopic); err != nil {
		return err
	} else if err := cmp.Or(d.registerCustomers(ctx), d.Add("fulfil", "book", "fulfil", "book")); err != nil {
		return err
	}
	for act, scene := range []struct {
		kill  int
		event string
	}{
		{2, "SIGKILL to one replica of each; others start in their places"},
		{4, "SIGKILL to all four; orders and payments keep coming"},
		{0, "the last order is placed"},
	} {
		// Only the last act begins at once, so that some orders come due while nobody reads their payments.
		if act < 2 {
			if err := d.Await(ctx, func() error { return d.shared(ctx) }); err != nil {
				return err
			}
			d.tell("two replicas of fulfil and two of book share the partitions")
		}
		for tick := time.Tick(time.Second / perSecond); len(d.outcomes) < count*(act+1)/3; <-tick {
			if err := d.sell(ctx); err != nil {
				return err
			}
		}
		if err := d.Replace(scene.kill); err != nil {
			return err
		}
		d.tell(scene.event)
	}
	if err := d.Await(ctx, func() error { return d.finished(ctx) }); err != nil {
		return err
	}
	d.tell("all are settled and booked")
	return nil
}

// shared fails until each service's partitions are with its two replicas.
func (d *demo) shared(ctx context.Context) error {
	for group, topic := range map[string]string{orders.FulfilGroup: orders.OrdersTopic, orders.BookGroup: orders.PaymentsTopic} {
		if members, err := inspect.Members(ctx, d.client, group); err != nil || !inspect.Balanced(members, 2, topic, partitions) || !d.Has(members[0]) || !d.Has(members[1]) {
			return cmp.Or(err, fmt.Errorf("group %s does not have two members with equal shares", group))
		}
	}
	return nil
}

// finished fails while a record is unhandled or an outcome missing.
func (d *demo) finished(ctx context.Context) error {
	for _, input := range [][2]string{{orders.FulfilGroup, orders.OrdersTopic}, {orders.FulfilGroup, orders.PaymentsTopic}, {orders.BookGroup, orders.PaymentsTopic}} {
		lags, err := inspect.Lag(ctx, d.admin, input[0], input[1])
		for _, lag := range lags {
			if lag > 0 {
				err = fmt.Errorf("group %s is behind on %s", input[0], input[1])
			}
		}
		if err != nil {
			return err
		}
	}
	outcomes, err := read[orders.Outcome](ctx, d, orders.OutcomesTopic)
	settled := map[string]bool{}
	for _, o := range outcomes {
		settled[o.Order] = true
	}
	if err == nil && len(settled) < len(d.outcomes) {
		return errors.New("some orders have no outcome")
	}
	return err
}
