package partition

import (
	"time"

	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
)

// While handlers are quick, one worker takes a partition's records straight from its backlog, in
// order. Such a run needs no lane and no entry in the ledger. A record gets those only if it stays: it
// has failed, its key has a lane already, or the partition is spread over the workers because a run was slow.

const (
	// quickPace is the time per turn below which runs resume, and slowPace what a slow run counts as.
	quickPace = 8 * time.Microsecond
	slowPace  = 100 * time.Microsecond
)

type runs struct {
	// run, unless nil, is the turn that has the first record of a backlog.
	run *Turn
	// pace is a moving average of the turns' times while the partition is spread.
	pace time.Duration
}

// spread reports whether all records go to their keys' lanes. A batch is made of a lane's.
func (p *Partition) spread() bool { return p.pace > quickPace || p.batch != nil || p.ordered != nil }

// Queueing reports whether records wait behind a turn, which [Partition.Spread] would let them pass.
func (p *Partition) Queueing() bool {
	waiting := p.totals.Backlog
	if p.run != nil {
		waiting--
	}
	return waiting > 0 && len(p.running) > 0 && !p.spread() && p.phase == Running
}

// Spread lets all workers have a partition whose run is slow.
func (p *Partition) Spread() {
	p.endRun()
	p.pace = slowPace
	p.admit()
}

// runnable returns the input whose first record a run could take now, or nil.
func (p *Partition) runnable() *Input {
	if p.run != nil || p.spread() {
		return nil
	}
	if in := p.next(); in != nil && len(in.backlog) > 0 && !in.hasLane(in.backlog[0]) && (p.lanes.Len() == 0 || !p.lacksRoom()) {
		return in
	}
	return nil
}

// hasLane reports whether a record must wait its turn in a lane, or is known to the ledger already.
func (in *Input) hasLane(r *record.Record) bool {
	p := in.of
	return r.Offset < in.ledger.End() || p.lanes.Len() > 0 && p.lanes.Lane(p.laneOf(r)) != nil || p.hasParked() && p.IsParked(r.Key)
}

// leavesBacklog reports whether the first record goes to its lane now. Between runs it waits for one
// that is moving to end, or a busy key would never get back into a run.
func (in *Input) leavesBacklog() bool {
	p, r := in.of, in.backlog[0]
	if p.spread() {
		return true
	} else if p.run != nil || !in.hasLane(r) {
		return false
	}
	lane := p.lanes.Lane(p.laneOf(r))
	return lane == nil || p.held.Has(lane) || p.stuck[lane] || p.hasParked() && p.IsParked(r.Key)
}

func (p *Partition) nextInRun(turn *Turn, in *Input) {
	if turn.own == nil {
		turn.own = spareTasks.Get().(*task)
	}
	in.prepare(turn.own, in.backlog[0], false)
	p.run, turn.Tasks = turn, append(turn.Tasks[:0], &turn.own.Task)
}

// finishInRun reports whether the result has left nothing of the record to keep.
func (p *Partition) finishInRun(turn *Turn, result *process.Result) bool {
	t, in := turn.own, turn.own.input
	if !t.Finished || result.Next != process.Done || result.Wake != nil && result.Wake.Equal(timeline.AtOnce) {
		return false
	}
	r := in.pop()
	in.ledger.Advance(r.Offset + 1)
	p.run, *t = nil, task{}
	p.version++
	if p.keep(result); result.Wake != nil {
		p.alarms.Set(string(r.Key), *result.Wake)
	}
	if in.passPendingEnd(); len(p.inputs) > 1 || len(in.parked) > 0 || p.runnable() == nil {
		p.admit()
	}
	return true
}

// endRun makes the record that a run has in hand, if any, the first of a lane.
func (p *Partition) endRun() {
	turn := p.run
	if turn == nil {
		return
	}
	t, r := turn.own, turn.own.input.pop()
	t.input.putInFlight(t, t.input.ledger.Deliver(r.Offset), r.Size())
	turn.lane = p.lanes.Hold(p.laneOf(r))
	turn.lane.PushFront(t)
	p.run, turn.own, turn.laneID = nil, nil, turn.lane.ID
}
