package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

// Settings say how to reach the cluster and how to treat its topics.
type Settings struct {
	Client client.Config
	// Prefix goes before every topic and group name.
	Prefix       string
	CreateTopics bool
	Partitions   int
	// ReplicationFactor is 0 for the broker's default.
	ReplicationFactor int
}

// Cluster is safe for concurrent use once its topics are declared.
type Cluster struct {
	Settings
	Admin *client.Admin

	plans    map[string]*plan
	prepared chan struct{}
	// unprepared is why prepare gave up. It is written before prepared closes.
	unprepared error

	mu       sync.Mutex
	producer *client.Producer
	closed   bool
}

// open makes the clients. It does not wait for a broker.
func open(s Settings) (*Cluster, error) {
	admin, err := client.NewAdmin(s.Client)
	if err != nil {
		return nil, err
	}
	return &Cluster{Settings: s, Admin: admin, plans: map[string]*plan{}, prepared: make(chan struct{})}, nil
}

func (c *Cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	var closing sync.WaitGroup
	closing.Go(c.Admin.Close)
	if c.producer != nil {
		closing.Go(c.producer.Close)
	}
	closing.Wait()
}

func (c *Cluster) topic(name string) *record.Topic { return &c.plans[name].topic }

func (c *Cluster) prepare(ctx context.Context) error {
	defer close(c.prepared)
	c.unprepared = c.keepEnsuring(ctx, slices.Collect(maps.Values(c.plans)))
	return c.unprepared
}

func (c *Cluster) keepEnsuring(ctx context.Context, plans []*plan) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := c.ensure(ctx, plans)
		if _, refused := errors.AsType[refusal](err); refused || client.Misconfigured(err) {
			return fmt.Errorf("the Kafka cluster at %s: %w", strings.Join(c.Client.Brokers, ","), client.Explain(err))
		} else if err == nil {
			return nil
		}
		if ctx.Err() == nil && !errors.Is(err, errNotVisible) {
			c.Client.Log.Warn("waiting for Kafka", zap.Strings("brokers", c.Client.Brokers), zap.Error(err))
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
		return fmt.Errorf("waiting for Kafka at %v: %w", c.Client.Brokers, ctx.Err())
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
			return err
		}
	}
	producer, err := c.sharedProducer()
	if err != nil {
		return err
	}
	return producer.Send(ctx, outs).Wait(ctx)
}

func (c *Cluster) sharedProducer() (_ *client.Producer, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the app has stopped")
	}
	if c.producer != nil && c.producer.Broken() {
		c.producer.Close()
		c.producer = nil
	}
	if c.producer == nil {
		var topics []*record.Topic
		for _, name := range slices.Sorted(maps.Keys(c.plans)) {
			topics = append(topics, c.topic(name))
		}
		c.producer, err = client.NewProducer(c.Client, client.ProducerOptions{Topics: topics, Timeout: sendTimeout})
	}
	return c.producer, err
}
