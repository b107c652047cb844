package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/call"
	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/deadletter"
	"github.com/headwater/headwater/internal/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

var deadLetterRetry = topology.Retry{First: 250 * time.Millisecond, Max: 10 * time.Second}

// giveUp sends the record on its way to the dead-letter topic.
func (e *Engine) giveUp(t *task, cause *failure.Error) outcome {
	e.log.Error("dead-lettering a record", failureFields(t, cause)...)
	t.cause, t.failures = cause, 0
	return e.deadLetter(t)
}

// deadLetter finishes the record with its dead letter as its only effect.
func (e *Engine) deadLetter(t *task) outcome {
	forms := deadletter.Forms(t.record, e.deadLetters[t.record.Topic], e.group, t.cause)
	result := outcome{finished: true}
	if forms[0].Check() == nil {
		result.effects = forms[:1]
	} else if forms[1].Check() == nil {
		result.effects = forms[1:2]
	} else if err := e.oversized.write(t.partition.ctx, forms[:]); err != nil {
		t.failures++
		delay := deadLetterRetry.Delay(t.failures)
		e.log.Error("cannot write a dead letter; its record stays unfinished",
			append(call.Fields(t.record), zap.Error(err), zap.Duration("retry_in", delay))...)
		return outcome{retryIn: delay}
	}
	e.metrics.DeadLetters.WithLabelValues(string(t.cause.Kind)).Inc()
	return result
}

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
