package client

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/headwater/headwater/internal/record"
)

// Delivery is the outcome of one [Producer.Send].
type Delivery struct {
	reports []report
	pending atomic.Int64
	first   atomic.Pointer[error]
	// failed closes with the first error, done with the last report, and closed
	// with the producer.
	failed, done chan struct{}
	closed       <-chan struct{}
}

type report struct {
	delivery *Delivery
	out      *record.Out
	arrived  atomic.Bool
	// next is the offset after the record's, or not positive if the broker did not say.
	next int64
}

func newDelivery(outs []*record.Out, closed <-chan struct{}) *Delivery {
	d := &Delivery{reports: make([]report, len(outs)), failed: make(chan struct{}), done: make(chan struct{}), closed: closed}
	for i, out := range outs {
		d.reports[i].delivery, d.reports[i].out = d, out
	}
	if d.pending.Store(int64(len(outs))); len(outs) == 0 {
		close(d.done)
	}
	return d
}

func (r *report) settle(err error) {
	d := r.delivery
	if err == nil {
		r.arrived.Store(true)
	} else if d.first.Load() == nil && d.first.CompareAndSwap(nil, new(fmt.Errorf("writing to topic %s: %w", r.out.Topic.Name, err))) {
		close(d.failed)
	}
	if d.pending.Add(-1) == 0 {
		close(d.done)
	}
}

// Wait returns once every record has arrived or failed, with the first error.
func (d *Delivery) Wait(ctx context.Context) error { return d.wait(ctx, nil) }

// WaitOrFail is Wait, but returns with the first error at once. In a failed
// transaction the other records get no report until it is aborted.
func (d *Delivery) WaitOrFail(ctx context.Context) error { return d.wait(ctx, d.failed) }

func (d *Delivery) wait(ctx context.Context, failed <-chan struct{}) error {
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

// Arrived reports whether the i-th record has been acknowledged.
func (d *Delivery) Arrived(i int) bool { return d.reports[i].arrived.Load() }

// Next returns the offset after the i-th record, or 0 if unknown. A wait must have
// returned nil.
func (d *Delivery) Next(i int) int64 { return max(0, d.reports[i].next) }
