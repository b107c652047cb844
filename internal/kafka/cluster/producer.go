package cluster

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Producer connects when it first sends, and again after its client has failed for good. It is
// safe for concurrent use.
type Producer struct {
	client  kafka.Client
	config  kafka.Config
	options kafka.ProducerOptions

	mu      sync.Mutex
	current kafka.Producer
	closed  bool
}

// NewProducer returns one that logs to log.
func (c *Cluster) NewProducer(log *zap.Logger, options kafka.ProducerOptions) *Producer {
	p := &Producer{client: c.Client, config: c.Config, options: options}
	p.config.Log = log
	return p
}

// Send is [kafka.Producer.Send].
func (p *Producer) Send(ctx context.Context, outs []*record.Out) error {
	producer, err := p.connect()
	if err != nil {
		return err
	}
	return producer.Send(ctx, outs)
}

func (p *Producer) connect() (kafka.Producer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the app has stopped")
	}
	if p.current == nil || p.current.Broken() {
		fresh, err := p.client.NewProducer(p.config, p.options)
		if err != nil {
			return nil, err
		} else if p.current != nil {
			p.current.Close()
		}
		p.current = fresh
	}
	return p.current, nil
}

// Close drops the records that have not been sent yet, and refuses later ones.
func (p *Producer) Close() {
	p.mu.Lock()
	current := p.current
	p.current, p.closed = nil, true
	p.mu.Unlock()
	if current != nil {
		current.Close()
	}
}
