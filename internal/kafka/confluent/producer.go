//go:build cgo

package confluent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// producer implements [kafka.Producer].
type producer struct {
	// mu is held for reading by Send, so that Close cannot overlap it.
	mu       sync.RWMutex
	client   *rdkafka.Producer
	stopLogs func()
	closed   chan struct{}
	// hung is set when a transaction call was left behind, and ends with it.
	hung chan error
	// current is the delivery of a transaction's records, most of which have no report of their own.
	current atomic.Pointer[delivery]
	// onNotice, if set, sees each notice and says whether it will be reported.
	onNotice func(rdkafka.Error) bool
}

var errClosed = errors.New("the producer is closed")

// newProducer makes a transactional producer if it is given an id.
func newProducer(c kafka.Config, o kafka.ProducerOptions, transactionalID string) (*producer, error) {
	batchBytes := c.Number("batch.size", 1_000_000)
	for _, topic := range o.Topics {
		// The broker's limit is on the batch. Leave room for compression to fail.
		batchBytes = min(batchBytes, max(1, topic.Facts().MaxBytes*9/10))
	}
	required := rdkafka.ConfigMap{
		"enable.idempotence": true,
		"partitioner":        "murmur2_random",
		"message.timeout.ms": int(o.Timeout.Milliseconds()),
		"message.max.bytes":  1_000_000_000,
		"batch.size":         batchBytes,
	}
	if transactionalID != "" {
		required["transactional.id"] = transactionalID
		required["transaction.timeout.ms"] = int(o.Timeout.Milliseconds())
	}
	if o.CompressHard {
		required["compression.type"] = "zstd"
		required["batch.num.messages"] = 1
	}
	return startProducer(c, propertiesOf(c, rdkafka.ConfigMap{
		"compression.type":           "lz4",
		"linger.ms":                  2,
		"queue.buffering.max.kbytes": 128 << 10,
	}, required), nil)
}

func startProducer(c kafka.Config, properties rdkafka.ConfigMap, onNotice func(rdkafka.Error) bool) (*producer, error) {
	// The channels would have a million slots each.
	properties["go.events.channel.size"], properties["go.produce.channel.size"], properties["go.delivery.report.fields"] = 1024, 1, "none"
	stopLogs := forwardLogs(c.Log, properties, nil)
	client, err := rdkafka.NewProducer(&properties)
	if err != nil {
		stopLogs()
		return nil, fmt.Errorf("creating a producer: %w", classify(err))
	}
	p := &producer{client: client, stopLogs: stopLogs, closed: make(chan struct{}), onNotice: onNotice}
	go p.serveEvents(c)
	return p, nil
}

// serveEvents runs until Close. Unread events would block the client.
func (p *producer) serveEvents(c kafka.Config) {
	defer close(p.closed)
	for event := range p.client.Events() {
		switch event := event.(type) {
		case *rdkafka.Message:
			if r, own := event.Opaque.(*report); own {
				r.next = int64(event.TopicPartition.Offset) + 1
				r.settle(event.TopicPartition.Error)
			} else {
				p.current.Load().settle(*event.TopicPartition.Topic, event.TopicPartition.Error)
			}
		case rdkafka.Error:
			if p.onNotice == nil || !p.onNotice(event) {
				logNotice(c.Log, event)
			}
		case rdkafka.OAuthBearerTokenRefresh:
			p.mu.RLock()
			refreshToken(c, p.client)
			p.mu.RUnlock()
		}
	}
}

// Send writes the records in order, and waits for them.
func (p *producer) Send(ctx context.Context, outs []*record.Out) error {
	d := newDelivery(outs, p.closed)
	p.queueAll(ctx, outs, d, func(int) bool { return true })
	err := d.wait(ctx, nil)
	for i, out := range outs {
		if d.reports[i].arrived.Load() {
			out.Stored = true
		}
	}
	return classify(err)
}

// queueAll queues the records in order, waiting while the queue is full. Whether
// they arrived is for the delivery to say. It must be the current one unless each record is reported.
func (p *producer) queueAll(ctx context.Context, outs []*record.Out, d *delivery, reported func(i int) bool) {
	var err error
	for i, out := range outs {
		// After one refusal nothing more is queued, to keep the order.
		if err == nil {
			err = p.queue(ctx, out, &d.reports[i], reported(i))
		}
		if err != nil {
			d.reports[i].settle(err)
		}
	}
}

func (p *producer) queue(ctx context.Context, out *record.Out, r *report, reported bool) error {
	m := &rdkafka.Message{
		TopicPartition: rdkafka.TopicPartition{Topic: &out.Topic.Name, Partition: out.Partition},
		Key:            out.Key,
		Value:          out.Value,
		Headers:        make([]rdkafka.Header, len(out.Headers)),
		Timestamp:      out.Timestamp(),
	}
	if reported {
		m.Opaque = r
	}
	for i, h := range out.Headers {
		m.Headers[i] = rdkafka.Header{Key: h.Name, Value: h.Value}
	}
	for {
		p.mu.RLock()
		err := p.client.Produce(m, nil)
		p.mu.RUnlock()
		if err == nil || !hasCode(err, rdkafka.ErrQueueFull) {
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
func (p *producer) Broken() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.client.GetFatalError() != nil
}

// Close drops what is still queued. It must not overlap a transaction call.
func (p *producer) Close() {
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
	// The client frees a transaction's error while its brokers' threads still run, and an answer
	// that fails a record then frees it again. After a purge, no record waits for one.
	_ = p.client.Purge(rdkafka.PurgeQueue | rdkafka.PurgeInFlight)
	p.client.Close()
	p.mu.Unlock()
	<-p.closed
	p.stopLogs()
}
