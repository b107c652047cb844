package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	// unprepared is why Prepare gave up. It is written before prepared closes.
	unprepared error

	mu       sync.Mutex
	producer *client.Producer
	closed   bool
}

// Open makes the clients. It does not wait for a broker.
func Open(s Settings) (*Cluster, error) {
	admin, err := client.NewAdmin(s.Client)
	if err != nil {
		return nil, err
	}
	return &Cluster{Settings: s, Admin: admin, plans: map[string]*plan{}, prepared: make(chan struct{})}, nil
}

// Close releases the clients.
func (c *Cluster) Close() {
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

// Topic returns a topic by its declared name.
func (c *Cluster) Topic(name string) *record.Topic { return &c.plans[name].topic }

// Prepare creates the missing topics and learns the facts of all. It waits out
// an outage, and fails only when a setting or the cluster has to change.
func (c *Cluster) Prepare(ctx context.Context) (err error) {
	defer func() {
		c.unprepared = err
		close(c.prepared)
	}()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := c.ensure(ctx)
		if _, refused := errors.AsType[refusal](err); err == nil || refused || client.Misconfigured(err) {
			return err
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

// Prepared waits for Prepare and returns its result.
func (c *Cluster) Prepared(ctx context.Context) error {
	select {
	case <-c.prepared:
		return c.unprepared
	case <-ctx.Done():
		return fmt.Errorf("waiting for Kafka at %v: %w", c.Client.Brokers, ctx.Err())
	}
}

// sendTimeout is how long Send waits out an outage.
const sendTimeout = 2 * time.Minute

// Send implements topology.Sender.
func (c *Cluster) Send(ctx context.Context, topic string, outs []*record.Out) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := c.Prepared(ctx); err != nil {
		return err
	}
	for _, out := range outs {
		out.Topic = c.Topic(topic)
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
			topics = append(topics, c.Topic(name))
		}
		c.producer, err = client.NewProducer(c.Client, client.ProducerOptions{Topics: topics, Timeout: sendTimeout})
	}
	return c.producer, err
}
