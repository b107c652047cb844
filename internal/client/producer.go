package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// ProducerOptions say what a producer is for.
type ProducerOptions struct {
	// Topics are those it will write to. Its batches fit the strictest of them.
	Topics []*record.Topic
	// Timeout is how long a record is tried, and how long a transaction may
	// last. Zero is without end.
	Timeout time.Duration
	// TransactionalID makes the producer transactional.
	TransactionalID string
	// Squeeze sends each record alone and compressed hard.
	Squeeze bool
}

// Producer is an idempotent producer, safe for concurrent use.
type Producer struct {
	// mu is held for reading by Send, so that Close cannot overlap it.
	mu       sync.RWMutex
	producer *kafka.Producer
	stopLogs func()
	closed   chan struct{}
	// hung is set when a transaction call was left behind, and ends with it.
	hung chan error
	// onNotice, if set, sees each notice and says whether it will be reported.
	onNotice func(kafka.Error) bool
}

var errClosed = errors.New("the producer is closed")

// NewProducer makes a producer.
func NewProducer(c Config, o ProducerOptions) (*Producer, error) { return newProducer(c, o, nil) }

func newProducer(c Config, o ProducerOptions, onNotice func(kafka.Error) bool) (*Producer, error) {
	batchBytes := c.Number("batch.size", 1_000_000)
	for _, topic := range o.Topics {
		// The broker's limit is on the batch. Leave room for compression to fail.
		batchBytes = min(batchBytes, max(1, topic.Facts().MaxBytes*9/10))
	}
	required := kafka.ConfigMap{
		"enable.idempotence": true,
		"partitioner":        "murmur2_random",
		"message.timeout.ms": int(o.Timeout.Milliseconds()),
		"message.max.bytes":  1_000_000_000,
		"batch.size":         batchBytes,
		// The defaults are a million slots each.
		"go.events.channel.size":    1024,
		"go.produce.channel.size":   1,
		"go.delivery.report.fields": "none",
	}
	if o.TransactionalID != "" {
		required["transactional.id"] = o.TransactionalID
		required["transaction.timeout.ms"] = int(o.Timeout.Milliseconds())
	}
	if o.Squeeze {
		required["compression.type"] = "zstd"
		required["batch.num.messages"] = 1
	}
	properties := c.properties(kafka.ConfigMap{
		"compression.type":           "lz4",
		"linger.ms":                  2,
		"queue.buffering.max.kbytes": 128 << 10,
	}, required)
	stopLogs := c.forwardLogs(properties)
	producer, err := kafka.NewProducer(&properties)
	if err != nil {
		stopLogs()
		return nil, fmt.Errorf("creating a producer: %w", err)
	}
	p := &Producer{producer: producer, stopLogs: stopLogs, closed: make(chan struct{}), onNotice: onNotice}
	go p.serveEvents(c)
	return p, nil
}

// serveEvents runs until Close. Unread events would block the client.
func (p *Producer) serveEvents(c Config) {
	defer close(p.closed)
	for event := range p.producer.Events() {
		switch event := event.(type) {
		case *kafka.Message:
			r := event.Opaque.(*report)
			r.next = int64(event.TopicPartition.Offset) + 1
			r.settle(event.TopicPartition.Error)
		case kafka.Error:
			if p.onNotice == nil || !p.onNotice(event) {
				logNotice(c.Log, event)
			}
		case kafka.OAuthBearerTokenRefresh:
			p.mu.RLock()
			c.refreshToken(p.producer)
			p.mu.RUnlock()
		}
	}
}

// Send queues the records in order, waiting while the queue is full. Whether
// they arrived is for the delivery to say.
func (p *Producer) Send(ctx context.Context, outs []*record.Out) *Delivery {
	d := newDelivery(outs, p.closed)
	var err error
	for i, out := range outs {
		// After one refusal nothing more is queued, to keep the order.
		if err == nil {
			err = p.queue(ctx, out, &d.reports[i])
		}
		if err != nil {
			d.reports[i].settle(err)
		}
	}
	return d
}

func (p *Producer) queue(ctx context.Context, out *record.Out, r *report) error {
	m := &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &out.Topic.Name, Partition: out.Partition},
		Key:            out.Key,
		Value:          out.Value,
		Headers:        make([]kafka.Header, len(out.Headers)),
		Opaque:         r,
	}
	for i, h := range out.Headers {
		m.Headers[i] = kafka.Header{Key: h.Name, Value: h.Value}
	}
	for {
		p.mu.RLock()
		err := p.producer.Produce(m, nil)
		p.mu.RUnlock()
		if err == nil || !hasCode(err, kafka.ErrQueueFull) {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Broken reports whether the producer has failed for good and must be replaced.
func (p *Producer) Broken() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.producer.GetFatalError() != nil
}

// Close drops what is still queued. It must not overlap a transaction call.
func (p *Producer) Close() {
	if hung := p.hung; hung != nil {
		// That call ends when a broker closes an idle connection, at the latest.
		p.hung = nil
		go func() {
			<-hung
			p.Close()
		}()
		return
	}
	p.mu.Lock()
	p.producer.Close()
	p.mu.Unlock()
	<-p.closed
	p.stopLogs()
}
