package engine

import (
	"time"

	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/topology"
)

// takeBatch is takeOne for a batch handler, whose partitions have one lane each.
// It needs Engine.mu.
func (e *Engine) takeBatch(lane *scheduler.Lane[*task], p *partition, limits *topology.Batch) {
	var oldest time.Time
	batch, more := e.dispatcher.Gather(func(yield func(*dispatch.Task) bool) {
		for t := range lane.Items() {
			if oldest.IsZero() {
				oldest = t.admitted
			}
			if !yield(&t.Task) {
				return
			}
		}
	})
	// A backlog means that there is no room in flight for more.
	if wait := oldest.Add(limits.Wait).Sub(e.settings.Clock.Now()); more && wait > 0 && len(p.backlog) == 0 {
		e.hold(p, lane, wait)
		p.gathering = lane
		return
	}

	e.beginTurn()
	outcome := e.dispatcher.AttemptBatch(p.ctx, batch)
	e.endTurn()
	if p.phase == dropped {
		lane.Hold()
		return
	}
	unfinished := len(batch)
	lane.Remove(func(t *task) bool {
		if !t.Finished {
			return false
		}
		unfinished--
		e.finish(t)
		return true
	})
	if unfinished == 0 {
		lane.Yield()
	} else {
		e.hold(p, lane, outcome.RetryIn)
	}
	e.keep(p, outcome.Effects)
}

// endGathering cuts the wait short once a batch may be full. It needs Engine.mu.
func (e *Engine) endGathering(p *partition, noRoom bool) {
	if p.gathering == nil {
		return
	}
	if limits := e.listener.Router.Batch(); p.inFlight >= limits.Records || p.inFlightBytes >= limits.Bytes || noRoom {
		e.release(p, p.gathering)
	}
}
