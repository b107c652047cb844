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

	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
	"github.com/headwater/headwater/internal/devkit/stage"
)

const (
	minPayments, maxPayments = 100, 200_000
	// Live payments come in parts, that many at a time and that far apart.
	livePart, liveInterval = 10, 100 * time.Millisecond
	// maxLiveParts bounds them in each stage, so that a slow machine is not given ever more to do.
	maxLiveParts = 80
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
	*stage.Stage
	Config
	client *kgo.Client
	input  *reference.Input
	// sent is the time before which all payments have been written.
	sent  time.Time
	found found
}

// Run returns nil if all was exact. No process or file is left when it returns.
func Run(ctx context.Context, c Config) error {
	if c.Payments < minPayments || c.Payments > maxPayments {
		return fmt.Errorf("payments must be from %d to %d, not %d", minPayments, maxPayments, c.Payments)
	}
	limit := 3*time.Minute + time.Duration(c.Payments)*10*time.Millisecond
	return stage.Run(ctx, stage.Config{Program: c.Program, Env: []string{"KAFKA_PARTITIONS=4"}, Limit: limit, Out: c.Out}, c.runOn)
}

func (c Config) runOn(ctx context.Context, s *stage.Stage) (err error) {
	d := &demo{Stage: s, Config: c, input: reference.New(reference.Shape{
		Seed: c.Seed, Cards: 20 + c.Payments/40, Merchants: 30, PaymentPartitions: 6, CardPartitions: 2,
	})}
	if d.client, err = kgo.NewClient(kgo.SeedBrokers(d.Brokers), kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond)); err != nil {
		return err
	}
	defer d.client.Close()
	defer d.found.close()
	if err := d.play(ctx); err != nil {
		return fmt.Errorf("the demo stopped early: %w", err)
	}
	return d.judge(ctx)
}

func (d *demo) tell(event string) {
	d.Tellf("%6d payments  %6d decisions  %s", d.input.Payments(), len(d.found.Decisions), event)
}

func (d *demo) play(ctx context.Context) error {
	d.Sayf("Deciding on a backlog of two days, and then on live payments. One partition has most of them, one ends early and one is empty.\n")
	admin := kadm.NewClient(d.client)
	_, paymentsErr := admin.CreateTopic(ctx, d.input.PaymentPartitions, 1, nil, risk.PaymentsTopic)
	_, cardsErr := admin.CreateTopic(ctx, d.input.CardPartitions, 1, map[string]*string{"cleanup.policy": new("compact"), "min.compaction.lag.ms": new("604800000")}, risk.CardsTopic)
	d.sent = time.Now().Add(-48 * time.Hour)
	if err := cmp.Or(paymentsErr, cardsErr, d.send(ctx, time.Now(), d.Payments), d.Add("run", "run"), d.found.open(d.Brokers)); err != nil {
		return err
	}
	d.tell("two replicas start on the backlog")
	backlog := len(d.input.Expect(d.sent).Decisions)
	if err := d.decided(ctx, backlog/4, 0); err != nil {
		return err
	}
	d.Kill(1)
	if err := d.Add("run", "run"); err != nil {
		return err
	}
	d.tell("SIGKILL to one, and two more start")
	if err := d.decided(ctx, backlog, 0); err != nil {
		return err
	}
	d.tell("the backlog is done, and live payments begin")
	for _, event := range []string{"SIGKILL to two of the three; payments keep coming", "the last payment is made"} {
		if err := d.decided(ctx, len(d.found.Decisions)+20*livePart, maxLiveParts); err != nil {
			return err
		} else if len(d.Replicas) == 3 {
			d.Kill(2)
			if err := d.Add("run"); err != nil {
				return err
			}
		}
		d.tell(event)
	}
	due := d.input.Expect(d.sent)
	err := d.Await(ctx, func() error {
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

// decided waits for that many decisions, and meanwhile sends up to that many parts of live payments.
func (d *demo) decided(ctx context.Context, n, parts int) error {
	return d.Await(ctx, func() error {
		if from := time.Now().Add(lead); parts > 0 && from.After(d.sent) {
			parts--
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
