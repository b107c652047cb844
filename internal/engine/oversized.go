package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

// oversizedLetters writes the dead letters that their topic may well refuse.
// Only trying tells whether one fits once compressed, and a refusal must not
// fail the commit that all records share, so they go outside it.
type oversizedLetters struct {
	config client.Config

	mu       sync.Mutex
	producer *client.Producer
	closed   bool
}

// write tries each form until one is accepted.
func (o *oversizedLetters) write(ctx context.Context, forms []*record.Out) error {
	producer, err := o.open()
	if err != nil {
		return err
	}
	for _, form := range forms {
		if err = producer.Send(ctx, []*record.Out{form}).Wait(ctx); !client.TooLarge(err) {
			break
		}
	}
	return err
}

func (o *oversizedLetters) open() (_ *client.Producer, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil, errors.New("the listener has stopped")
	}
	if o.producer != nil && o.producer.Broken() {
		o.producer.Close()
		o.producer = nil
	}
	if o.producer == nil {
		o.producer, err = client.NewProducer(o.config, client.ProducerOptions{Timeout: 10 * time.Second, Squeeze: true})
	}
	return o.producer, err
}

func (o *oversizedLetters) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.producer != nil {
		o.producer.Close()
	}
}
