package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/clock"
)

// RoundInterval is how often listeners ask a cluster whether anything has changed. They do so together,
// so that many idle listeners cost the requests of one.
const RoundInterval = 2 * time.Second

// gatherTime is how long a round waits for the listeners that have woken with its first.
const gatherTime = 5 * time.Millisecond

// NextRound is sent when the next round is due.
func (c *Cluster) NextRound() <-chan time.Time {
	return time.After(RoundInterval - time.Since(c.opened)%RoundInterval)
}

// Rounds makes one request for all who ask at about the same time.
type Rounds[K comparable, A any] struct {
	request func(context.Context, []K) (A, error)

	mu        sync.Mutex
	gathering *round[K, A]
}

type round[K comparable, A any] struct {
	keys   map[K]bool
	done   chan struct{}
	answer A
	err    error
}

// Ask returns the answer to a request that has begun after the call. It covers the others' keys
// too, and must not be changed. It fails if the one who has made it gives up.
func (r *Rounds[K, A]) Ask(ctx context.Context, keys []K) (answer A, _ error) {
	r.mu.Lock()
	next, first := r.gathering, r.gathering == nil
	if first {
		next = &round[K, A]{keys: map[K]bool{}, done: make(chan struct{})}
		r.gathering = next
	}
	for _, key := range keys {
		next.keys[key] = true
	}
	if r.mu.Unlock(); first {
		clock.Sleep(ctx, gatherTime)
		r.mu.Lock()
		r.gathering = nil
		r.mu.Unlock()
		next.answer, next.err = r.request(ctx, slices.Collect(maps.Keys(next.keys)))
		close(next.done)
	}
	select {
	case <-next.done:
		return next.answer, next.err
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}
