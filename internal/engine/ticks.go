package engine

import (
	"time"

	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/store/timeline"
)

// maxRung is how much of a partition's room in flight alarms may take. The rest is
// for records, however many timers are due.
const maxRung = maxInFlight / 4

// loadAlarms returns nil for a listener without windows or timers.
func (e *Engine) loadAlarms(p *partition, with restored) (*timeline.Alarms, error) {
	if !e.listener.Timed() {
		return nil, nil
	}
	alarms := timeline.NewAlarms(e.settings.Clock, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		p.alarms.Stop()
		e.ring(p)
	})
	return alarms, timeline.Wakes(with.state.Shelf, alarms.Set)
}

// The methods below need Engine.mu.

// ring queues a tick for the keys whose wake time has come.
func (e *Engine) ring(p *partition) {
	if p.phase != running || p.alarms == nil {
		return
	}
	p.alarms.Ring(maxRung, func(key []byte, now time.Time) {
		p.ticks++
		p.lanes.Add(key, &task{Task: dispatch.Tick(p.id, key, now), partition: p, rung: true})
	})
	e.wakeWorker()
}

// endTimed ends a turn that kept an appointment or changed its key's wake time. What is
// left to do is in the state too, so a commit may fall between any two turns.
func (e *Engine) endTimed(lane *scheduler.Lane[*task], t *task, outcome dispatch.Outcome) {
	p := t.partition
	if len(outcome.Effects) > 0 {
		p.version++
	}
	if t.rung && t.Finished {
		p.alarms.Done(string(t.Record.Key))
	}
	if wake := outcome.Timed.Wake; wake != nil {
		p.alarms.Set(string(t.Record.Key), *wake)
	}
	if t.Finished && t.entry != nil {
		// From here on it counts as a tick.
		e.enterFinished(t)
		t.entry = nil
		p.ticks++
	}
	if !outcome.Timed.Again {
		lane.Done()
		p.ticks--
	} else {
		if t.Finished {
			t.Continue()
		}
		lane.Yield()
	}
	e.ring(p)
	e.keep(p, outcome.Effects)
}
