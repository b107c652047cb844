//go:build cgo

package confluent

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/headwater/headwater/internal/record"
)

// delivery is the outcome of records that were queued together.
type delivery struct {
	reports []report
	pending atomic.Int64
	first   atomic.Pointer[error]
	// failed closes with the first error, done with the last report, and closed
	// with the producer.
	failed, done chan struct{}
	closed       <-chan struct{}
}

type report struct {
	delivery *delivery
	topic    string
	arrived  atomic.Bool
	// next is the offset after the record's, or not positive if the broker did not say.
	next int64
}

func newDelivery(outs []*record.Out, closed <-chan struct{}) *delivery {
	d := &delivery{reports: make([]report, len(outs)), failed: make(chan struct{}), done: make(chan struct{}), closed: closed}
	for i, out := range outs {
		d.reports[i].delivery, d.reports[i].topic = d, out.Topic.Name
	}
	if d.pending.Store(int64(len(outs))); len(outs) == 0 {
		close(d.done)
	}
	return d
}

func (r *report) settle(err error) {
	r.arrived.Store(err == nil)
	r.delivery.settle(r.topic, err)
}

func (d *delivery) settle(topic string, err error) {
	if err != nil && d.first.Load() == nil && d.first.CompareAndSwap(nil, new(fmt.Errorf("writing to topic %s: %w", topic, err))) {
		close(d.failed)
	}
	if d.pending.Add(-1) == 0 {
		close(d.done)
	}
}

// wait returns the first error once every record has arrived or failed, or once failed closes.
func (d *delivery) wait(ctx context.Context, failed <-chan struct{}) error {
	select {
	case <-d.done:
	case <-failed:
	case <-d.closed:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := d.first.Load(); err != nil {
		return *err
	}
	return nil
}

// answered is true of nil.
func (d *delivery) answered() bool { return d == nil || d.pending.Load() == 0 }
