package state

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/headwater/headwater/internal/process/timeline"
)

// InTime ranges over the batch that a method of listener.OnBatch has got. In each round, [EventTime]
// and [StreamTime] are those of that record, so windows and stream timers work as in a handler of
// single records. Outside the loop a batch has no event time.
func InTime[P any](ctx context.Context, batch []P) iter.Seq2[int, P] {
	return func(yield func(int, P) bool) {
		c := current(ctx)
		if c.Batch == nil || len(c.Batch.Records) != len(batch) {
			_ = c.Refuse(fmt.Errorf("state.InTime takes the whole batch of a listener.OnBatch method, and got %d of %d records", len(batch), len(c.Records())))
			return
		}
		defer func() {
			if c.Batch.Current = nil; c.Times != nil {
				c.Times.Event = time.Time{}
			}
		}()
		for i, r := range c.Batch.Records {
			if c.Batch.Current = r; c.Batch.Entries != nil {
				c.Times.Entry = c.Batch.Entries[i]
			}
			if c.Times != nil {
				// If that fails, so does the call.
				c.Times.Event = c.Batch.Events[r]
				_ = timeline.Observe(c)
			}
			if !yield(i, batch[i]) {
				return
			}
		}
	}
}
