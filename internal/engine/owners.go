package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// owners shares the descriptions of a group among those who ask at the same time.
type owners struct {
	describe func(context.Context) (map[record.TopicPartition]string, error)
	// asking is held for the length of a request.
	asking wait.Semaphore
	last   atomic.Pointer[description]
}

type description struct {
	owners  map[record.TopicPartition]string
	askedAt time.Time
}

// get returns the last answer or, if it is to be fresh, one to a request that began after the call.
func (o *owners) get(ctx context.Context, fresh bool) (map[record.TopicPartition]string, error) {
	if last := o.last.Load(); last != nil && !fresh {
		return last.owners, nil
	}
	called := time.Now()
	if !o.asking.Acquire(ctx) {
		return nil, ctx.Err()
	}
	defer o.asking.Release()
	if last := o.last.Load(); last != nil && last.askedAt.After(called) {
		return last.owners, nil
	}
	began := time.Now()
	described, err := o.describe(ctx)
	if err == nil {
		o.last.Store(&description{described, began})
	}
	return described, err
}
