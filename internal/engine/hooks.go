package engine

import (
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/record"
)

// announceAssigned runs on the poller's goroutine, before the partitions load.
func (e *Engine) announceAssigned(ids []record.TopicPartition) {
	if e.stopping.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(e.background, share(e.settings.ShutdownTimeout, handlersShare))
	defer cancel()
	e.pollPulse.expect(time.Minute + e.settings.ShutdownTimeout)
	if err := dispatch.Announce(ctx, "OnAssigned", e.listener.Hooks.Assigned, slices.Clone(ids)); err != nil {
		e.halt(err)
		// At once, so that these partitions never start.
		e.haltAll()
		return
	}
	e.poller.announced = append(e.poller.announced, ids...)
}

// announceRevoked runs on the poller's goroutine, after the last commit. It tells
// of each partition once, although a shutdown revokes them again on leaving.
func (e *Engine) announceRevoked(ids []record.TopicPartition) error {
	var gone []record.TopicPartition
	e.poller.announced = slices.DeleteFunc(e.poller.announced, func(id record.TopicPartition) bool {
		if !slices.Contains(ids, id) {
			return false
		}
		gone = append(gone, id)
		return true
	})
	ctx, cancel := context.WithTimeout(e.background, share(e.settings.ShutdownTimeout, closeShare-commitShare))
	defer cancel()
	return dispatch.Announce(ctx, "OnRevoked", e.listener.Hooks.Revoked, gone)
}

// activeAt is now while a record is in flight, and else when the last one finished.
func (e *Engine) activeAt() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.inFlight > 0 {
		return e.settings.Clock.Now()
	}
	return e.lastActive
}
