package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Settings say how to reach the cluster and how to treat its topics.
type Settings struct {
	Client kafka.Client
	Config kafka.Config
	// Prefix goes before every topic and group name.
	Prefix       string
	CreateTopics bool
	// AwaitInputs leaves the topics that the service only reads to others to create.
	AwaitInputs bool
	Partitions  int
	// ReplicationFactor is the least for new topics, or 0.
	ReplicationFactor int
}

// Cluster is safe for concurrent use once its topics are declared.
type Cluster struct {
	Settings
	Admin kafka.Admin
	// Identities and Ends are for the questions of each round.
	Identities Rounds[string, kafka.Identity]
	Ends       Rounds[record.TopicPartition, map[record.TopicPartition]kafka.Bounds]
	opened     time.Time

	specs    map[string]*spec
	prepared chan struct{}
	// unprepared is why prepare gave up. It is written before prepared closes.
	unprepared error
	awaited    atomic.Pointer[awaited]
	// producer sends what is produced outside any listener.
	producer *Producer
}

// open makes the clients. It does not wait for a broker.
func open(s Settings) (*Cluster, error) {
	s.Config.Logins = new(kafka.Logins)
	admin, err := s.Client.NewAdmin(s.Config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Settings: s, Admin: admin, specs: map[string]*spec{}, prepared: make(chan struct{})}
	c.Identities.request, c.Ends.request, c.opened = admin.Identify, admin.Bounds, time.Now()
	c.producer = c.NewProducer(s.Config.Log, kafka.ProducerOptions{Timeout: sendTimeout})
	return c, nil
}

func (c *Cluster) close() {
	var closing sync.WaitGroup
	closing.Go(c.Admin.Close)
	closing.Go(c.producer.Close)
	closing.Wait()
}

func (c *Cluster) topic(name string) *record.Topic { return &c.specs[name].topic }

func (c *Cluster) prepare(ctx context.Context) error {
	defer close(c.prepared)
	for _, s := range c.specs {
		c.producer.options.Topics = append(c.producer.options.Topics, &s.topic)
	}
	c.unprepared = c.keepEnsuring(ctx, slices.Collect(maps.Values(c.specs)))
	return c.unprepared
}

func (c *Cluster) keepEnsuring(ctx context.Context, specs []*spec) error {
	// The first rounds need no pause: a new topic is often visible at once, and others take after it.
	for round := 0; ; round++ {
		pause := min(25*time.Millisecond*(1<<min(max(0, round-2), 7)-1), 2*time.Second)
		err := c.ensure(ctx, specs)
		if c.Config.Fatal(err) {
			return fmt.Errorf("the Kafka cluster at %s: %w", strings.Join(c.Config.Brokers, ","), kafka.Explain(err))
		} else if err == nil {
			c.Config.Logins.Worked()
			return nil
		}
		if ctx.Err() == nil && !errors.Is(err, errNotVisible) && !errors.Is(err, errAwaited) {
			pause = max(pause, 100*time.Millisecond)
			c.Config.Log.Warn("waiting for Kafka", zap.Strings("brokers", c.Config.Brokers), zap.Error(err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Prepared waits until the topics are ready, or returns why they never will be.
func (c *Cluster) Prepared(ctx context.Context) error {
	select {
	case <-c.prepared:
		return c.unprepared
	case <-ctx.Done():
		return fmt.Errorf("waiting for Kafka at %v: %w", c.Config.Brokers, errors.Join(ctx.Err(), c.missing()))
	}
}

// sendTimeout is how long send waits out an outage.
const sendTimeout = 2 * time.Minute

func (c *Cluster) send(ctx context.Context, topic string, outs []*record.Out) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := c.Prepared(ctx); err != nil {
		return err
	}
	for _, out := range outs {
		out.Topic = c.topic(topic)
		if err := out.Check(); err != nil {
			return kafka.WithKind(topology.ErrBadRecord, err)
		}
	}
	return c.producer.Send(ctx, outs)
}
