package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

const (
	partitions     = 6
	perSecond      = 100
	paymentTimeout = 5 * time.Second
	maxOrders      = 100_000
)

// demo belongs to one goroutine.
type demo struct {
	fleet
	shop
	admin *kadm.Client
	// brokers and database say where those are.
	brokers, database string
	out               io.Writer
	began             time.Time
}

// Run plays the demo with that many orders, and returns nil if all was exact. The program is the
// orders executable. No process or file is left when it returns.
func Run(ctx context.Context, program string, count int, out io.Writer) error {
	if count < 6 || count > maxOrders {
		return fmt.Errorf("orders must be from 6 to %d, not %d", maxOrders, count)
	}
	// This only ends a demo that is stuck.
	limit := 3*time.Minute + 10*time.Duration(count)*time.Second/perSecond
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s", limit))
	defer cancel()

	dir, err := os.MkdirTemp("", "orders-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b, err := broker.Start(broker.Config{})
	if err != nil {
		return err
	}
	defer b.Close()
	d := &demo{brokers: b.Addr(), database: filepath.Join(dir, "orders.db"), out: out, began: time.Now()}
	if d.client, err = kgo.NewClient(kgo.SeedBrokers(d.brokers), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond)); err != nil {
		return err
	}
	defer d.client.Close()
	d.admin, d.program, d.env = kadm.NewClient(d.client), program, []string{
		"HEADWATER_DEVELOPMENT=true",
		"KAFKA_BROKERS=" + d.brokers, "DATABASE_URL=sqlite:" + d.database, "PEER_TOKEN=" + rand.Text(), fmt.Sprint("PAYMENT_TIMEOUT=", paymentTimeout),
		fmt.Sprint("KAFKA_PARTITIONS=", partitions), "KAFKA_SESSION_TIMEOUT=3s", "KAFKA_TRANSACTION_TIMEOUT=3s", "LOG_LEVEL=error", "LOG_FORMAT=console",
	}
	defer d.close()
	if err := d.play(ctx, count); err != nil {
		return fmt.Errorf("the demo stopped early: %w", err)
	}
	return d.judge(ctx)
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

func (d *demo) tell(event string) {
	d.say("%5.1f s  %5d orders  %s", time.Since(d.began).Seconds(), len(d.outcomes), event)
}

func (d *demo) play(ctx context.Context, count int) error {
	d.say("Settling %d orders and booking their payments, on an embedded broker and SQLite. An order has %s to be paid.\n", count, paymentTimeout)
	// A replica has all customers that were there when it started.
	if _, err := d.admin.CreateTopic(ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, orders.CustomersTopic); err != nil {
		return err
	} else if err := cmp.Or(d.registerCustomers(ctx), d.add("fulfil", "book", "fulfil", "book")); err != nil {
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
			if err := d.await(ctx, func() error { return d.shared(ctx) }); err != nil {
				return err
			}
			d.tell("two replicas of fulfil and two of book share the partitions")
		}
		for tick := time.Tick(time.Second / perSecond); len(d.outcomes) < count*(act+1)/3; <-tick {
			if err := d.sell(ctx); err != nil {
				return err
			}
		}
		if err := d.replace(scene.kill); err != nil {
			return err
		}
		d.tell(scene.event)
	}
	if err := d.await(ctx, func() error { return d.finished(ctx) }); err != nil {
		return err
	}
	d.tell("all are settled and booked")
	return nil
}

// shared fails until each service's partitions are with its two replicas.
func (d *demo) shared(ctx context.Context) error {
	for group, topic := range map[string]string{orders.FulfilGroup: orders.OrdersTopic, orders.BookGroup: orders.PaymentsTopic} {
		if members, err := inspect.Members(ctx, d.client, group); err != nil || !inspect.Balanced(members, 2, topic, partitions) || !d.has(members[0]) || !d.has(members[1]) {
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
