package listener

import (
	"context"

	"github.com/headwater/headwater/internal/process/call"
)

// AckLater keeps a record unfinished after its handler has returned nil, until ack is called from
// any goroutine. What ack gets counts as the handler's result: nil finishes the record, and an
// error has it retried or dead-lettered. Only the first call counts.
//
// Meanwhile the record takes no worker, the later records of its key wait, and ctx stays valid,
// also for emits and state. When ctx ends, by a [Timeout] or because the partition has to go, ack
// no longer counts, and the record is handled again.
//
// It panics unless ctx is that of a running handler.
//
// Up to 1,000 records of a partition can wait. A hand-over waits for them as for running handlers.
func AckLater(ctx context.Context) (ack func(error)) {
	c := call.From(ctx)
	if c == nil {
		panic("listener.AckLater needs the context of a running handler")
	}
	return c.AckLater()
}
