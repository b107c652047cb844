package franz

import (
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pending marks a record that has not been acknowledged.
const pending = 0

// delivery is the outcome of records that were queued together.
type delivery struct {
	// next is for each record the offset after it, or negative if the broker did not say.
	next    []atomic.Int64
	waiting atomic.Int64
	// failure is the first.
	failure atomic.Pointer[error]
	done    chan struct{}
}

func newDelivery(records int) *delivery {
	d := &delivery{next: make([]atomic.Int64, records), done: make(chan struct{})}
	d.waiting.Store(int64(records))
	return d
}

func (d *delivery) report(i int, r *kgo.Record, err error) {
	switch {
	case err != nil:
		if d.failure.Load() == nil {
			d.failure.CompareAndSwap(nil, new(fmt.Errorf("writing to topic %s: %w", r.Topic, err)))
		}
	case r.Offset < 0:
		d.next[i].Store(-1)
	default:
		d.next[i].Store(r.Offset + 1)
	}
	d.settle(1)
}

// settle stops waiting for that many records.
func (d *delivery) settle(records int) {
	if d.waiting.Add(-int64(records)) == 0 {
		close(d.done)
	}
}
