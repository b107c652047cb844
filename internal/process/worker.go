package process

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// slabCalls is how many calls are allocated at once in a run. None is used twice, since a handler may keep its context.
const slabCalls = 16

// Worker takes turns for one goroutine.
type Worker struct {
	*Dispatcher
	number uint32
	// shard is the series of the last handler.
	last  *plan.Handler
	shard *metrics.Calls
	// lastEnd, unless 0, is when the last call ended, which stands for the start of the next.
	lastEnd time.Duration
	// turns counts those since Rest, and calls has the rest of the slab.
	turns int
	calls []call.Call
	// cell is that of the turn's key, once a call has used it.
	cell *store.Cell
	// step is the turn's in the database, once it has one.
	step int64
	// retrying is set if the call in hand has been tried before.
	retrying bool
	// due is the deadline that was last found, remove is removeDue, and own is nil until that needs a call.
	due    timeline.Due
	remove func(*call.Call) error
	own    *ownCall
}

// NewWorker returns one more.
func (d *Dispatcher) NewWorker() *Worker {
	w := &Worker{Dispatcher: d, number: d.workers.Add(1)}
	w.remove = w.removeDue
	return w
}

// Attempt takes one turn at the first tasks of a lane: one, unless they make a batch. The state
// is their partition's, and ctx ends when that is given up.
func (d *Worker) Attempt(ctx context.Context, tasks []*Task, state *store.Cells) Result {
	result := d.turn(ctx, tasks, state)
	result.Cell, result.Step, d.cell, d.step = d.cell, d.step, nil, 0
	return result
}

// call runs a handler in an unused Call.
func (d *Worker) call(ctx context.Context, c *call.Call, h *plan.Handler, r *record.Record, turn call.Turn) ([]*record.Out, *failure.Error) {
	if d.cell != nil {
		c.Adopt(d.cell)
	}
	effects, failed := d.Run(ctx, c, h, r, turn)
	if cell := c.Cell(); cell != nil {
		d.cell = cell
	}
	return effects, failed
}

// Rest comes before anything that may take time between two turns. It lets go of their records.
func (d *Worker) Rest() { d.lastEnd, d.turns, d.calls = 0, 0, nil }

func (d *Worker) callsOf(h *plan.Handler) *metrics.Calls {
	if h != d.last {
		d.last, d.shard = h, d.series[h].Calls(d.number)
	}
	return d.shard
}

func (d *Worker) newCall() *call.Call {
	if d.turns++; d.turns < slabCalls {
		return new(call.Call)
	} else if len(d.calls) == 0 {
		d.calls = make([]call.Call, slabCalls)
	}
	c := &d.calls[0]
	d.calls = d.calls[1:]
	return c
}
