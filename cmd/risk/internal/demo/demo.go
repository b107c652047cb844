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

	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
	"github.com/headwater/headwater/internal/devkit/broker"
)

const (
	minPayments, maxPayments = 100, 200_000
	// Live payments come in parts, that many at a time and that far apart.
	livePart, liveInterval = 10, 100 * time.Millisecond
	// lead is how early they are sent. A machine that stalls must not break the demo's promise to be punctual.
	lead = 2 * time.Second
)

// Config says what to play.
type Config struct {
	// Program is the risk executable.
	Program  string
	Payments int
	Seed     uint64
	Out      io.Writer
}

// demo belongs to one goroutine.
type demo struct {
	Config
	fleet
	client *kgo.Client
	input  *reference.Input
	// brokers and database say where those are.
	brokers, database string
	// began is when the demo did, and sent the time before which all payments have been written.
	began, sent time.Time
	found       found
}

// Run returns nil if all was exact. No process or file is left when it returns.
func Run(ctx context.Context, c Config) error {
	if c.Payments < minPayments || c.Payments > maxPayments {
		return fmt.Errorf("payments must be from %d to %d, not %d", minPayments, maxPayments, c.Payments)
	}
	// This only ends a demo that is stuck.
	limit := 3*time.Minute + time.Duration(c.Payments)*10*time.Millisecond
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s", limit))
	defer cancel()
	dir, err := os.MkdirTemp("", "risk-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b, err := broker.Start(broker.Config{})
	if err != nil {
		return err
	}
	defer b.Close()
	d := &demo{Config: c, brokers: b.Addr(), database: filepath.Join(dir, "risk.db"), began: time.Now(), input: reference.New(reference.Shape{
		Seed: c.Seed, Cards: 20 + c.Payments/40, Merchants: 30, PaymentPartitions: 6, CardPartitions: 2,
	})}
	if d.client, err = kgo.NewClient(kgo.SeedBrokers(d.brokers), kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond)); err != nil {
		return err
	}
	defer d.client.Close()
	defer d.found.close()
	d.fleet = fleet{program: c.Program, env: []string{
		"KAFKA_BROKERS=" + d.brokers, "DATABASE_URL=sqlite:" + d.database, "PEER_TOKEN=" + rand.Text(), "STATE_DIR=" + dir,
		"KAFKA_PARTITIONS=4", "KAFKA_SESSION_TIMEOUT=3s", "KAFKA_TRANSACTION_TIMEOUT=3s", "LOG_LEVEL=error", "LOG_FORMAT=console",
	}}
	defer d.close()
	if err := d.play(ctx); err != nil {
		return fmt.Errorf("the demo stopped early: %w", err)
	}
	return d.judge(ctx)
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format+"\n", args...) }

func (d *demo) tell(event string) {
	d.say("%5.1f s  %6d payments  %6d decisions  %s", time.Since(d.began).Seconds(), d.input.Payments(), len(d.found.Decisions), event)
}

func (d *demo) play(ctx context.Context) error {
	d.say("Deciding on a backlog of two days, and then on live payments. One partition has most of them, one ends early and one is empty.\n")
	admin := kadm.NewClient(d.client)
	_, paymentsErr := admin.CreateTopic(ctx, d.input.PaymentPartitions, 1, nil, risk.PaymentsTopic)
	_, cardsErr := admin.CreateTopic(ctx, d.input.CardPartitions, 1, map[string]*string{"cleanup.policy": new("compact"), "min.compaction.lag.ms": new("604800000")}, risk.CardsTopic)
	d.sent = time.Now().Add(-48 * time.Hour)
	if err := cmp.Or(paymentsErr, cardsErr, d.send(ctx, time.Now(), d.Payments), d.add(2), d.found.open(d.brokers)); err != nil {
		return err
	}
	d.tell("two replicas start on the backlog")
	backlog := len(d.input.Expect(d.sent).Decisions)
	if err := d.decided(ctx, backlog/4, false); err != nil {
		return err
	}
	d.kill(1)
	if err := d.add(2); err != nil {
		return err
	}
	d.tell("SIGKILL to one, and two more start")
	if err := d.decided(ctx, backlog, false); err != nil {
		return err
	}
	d.tell("the backlog is done, and live payments begin")
	for _, event := range []string{"SIGKILL to two of the three; payments keep coming", "the last payment is made"} {
		if err := d.decided(ctx, len(d.found.Decisions)+20*livePart, true); err != nil {
			return err
		} else if len(d.replicas) == 3 {
			d.kill(2)
			if err := d.add(1); err != nil {
				return err
			}
		}
		d.tell(event)
	}
	due := d.input.Expect(d.sent)
	err := d.await(ctx, func() error {
		if err := d.found.read(); err != nil || len(d.found.Decisions) < len(due.Decisions) || len(d.found.Takings) < len(due.Takings) ||
			len(d.found.Visits) < len(due.Visits) || time.Since(d.sent) < 3*risk.Lateness {
			return cmp.Or(err, errors.New("some results are missing"))
		}
		return nil
	})
	if err == nil {
		d.tell("all results are there")
	}
	return err
}

// send writes n payments up to a time.
func (d *demo) send(ctx context.Context, until time.Time, n int) error {
	var records []*kgo.Record
	for _, r := range d.input.Add(d.sent, until, n) {
		records = append(records, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value})
	}
	d.sent = until
	return d.client.ProduceSync(ctx, records...).FirstErr()
}

// decided waits for that many decisions, and may make live payments meanwhile.
func (d *demo) decided(ctx context.Context, n int, live bool) error {
	return d.await(ctx, func() error {
		if from := time.Now().Add(lead); live && from.After(d.sent) {
			if d.sent = from; d.send(ctx, from.Add(liveInterval), livePart) != nil {
				return errors.New("the broker takes no payments")
			}
		}
		if err := d.found.read(); err != nil || len(d.found.Decisions) < n {
			return cmp.Or(err, fmt.Errorf("there are %d decisions of %d", len(d.found.Decisions), n))
		}
		return nil
	})
}
