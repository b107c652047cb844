package partition

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Input is the log of one of a partition's topics. A listener with state over several topics has
// the same partition of each as inputs, and any other has one.
type Input struct {
	ID record.TopicPartition
	of *Partition
	reading
}

// reading is what an input holds from Open until Drop.
type reading struct {
	ledger *ledger.Ledger
	// emitted is nil unless state is being rebuilt. What it has as finished emits nothing again.
	emitted *ledger.Ledger
	// position is the offset after the last one fetched, and saved that of the group's commit.
	position, saved int64
	// backlog holds the fetched records that are not in flight yet.
	backlog      []*record.Record
	backlogBytes int
	// shed, unless 0, is the size of the record at the position, which was fetched and forgotten.
	shed int
	// latest is the timestamp of that record, or else of the last one to leave the backlog.
	latest time.Time
	// end is the last known one of the log. The other inputs' ends were taken after all below vouched had been fetched.
	end, vouched int64
	// parked is by the key's hash, which is also its lane's id. Those have that many bytes which wait for other inputs' records.
	parked    map[uint64]*parkedKey
	readBytes int
	progress
	timed
}

// Position is the offset to fetch from.
func (in *Input) Position() int64 { return in.position }

// Saved is the offset of the group's commit.
func (in *Input) Saved() int64 { return in.saved }

// Settled is the offset from which the input lags. That is the commit, but for a step that has read only marks since.
func (in *Input) Settled() int64 {
	if t := in.of.ordered; t != nil && t.Step && !t.resuming && in.unfinished.count == 0 && in.of.totals.Effects == 0 {
		return in.admitted()
	}
	return in.saved
}

// Backlog counts the fetched records that are not in flight yet.
func (in *Input) Backlog() (records, bytes int) { return len(in.backlog), in.backlogBytes }

// Full reports whether a record is waiting, for room or for another input's earlier records.
func (in *Input) Full() bool {
	return len(in.backlog) > 0 || in.shed > 0 && (in.of.next() != in || in.of.lacksRoom())
}

// Shed forgets the backlog, which is to be fetched again once the input is no longer full.
func (in *Input) Shed() {
	if in.of.endRun(); len(in.backlog) > 0 {
		first, held := in.backlog[0], &in.of.totals
		in.position, in.shed, in.latest = first.Offset, first.Size(), first.Timestamp
		held.Backlog, held.BacklogBytes = held.Backlog-len(in.backlog), held.BacklogBytes-in.backlogBytes
		in.backlog, in.backlogBytes = nil, 0
	}
}

// Fetched adds the records from the position up to next. The partition must be running, and may
// have allowance bytes in flight from now on.
func (in *Input) Fetched(records []*record.Record, next int64, allowance int, now time.Time, sequence uint64) {
	p := in.of
	in.position, in.shed, p.allowance, p.now, p.sequence = next, 0, allowance, now, sequence
	bytes := 0
	for _, r := range records {
		bytes += r.Size()
	}
	in.backlog = append(in.backlog, records...)
	in.countBacklog(len(records), bytes)
	p.admit()
}

// pop takes the first record out of the backlog.
func (in *Input) pop() *record.Record {
	r := in.backlog[0]
	in.countBacklog(-1, -r.Size())
	in.backlog[0], in.backlog, in.latest = nil, in.backlog[1:], r.Timestamp
	return r
}

func (in *Input) countBacklog(records, bytes int) {
	in.backlogBytes += bytes
	in.of.totals.Backlog += records
	in.of.totals.BacklogBytes += bytes
}

// admitted is the offset below which every record has been put in flight or passed over.
func (in *Input) admitted() int64 {
	if len(in.backlog) > 0 {
		return in.backlog[0].Offset
	}
	return in.position
}

// head is the timestamp of the input's next record if that is known, and else of its last.
func (in *Input) head() time.Time {
	if len(in.backlog) > 0 {
		return in.backlog[0].Timestamp
	}
	return in.latest
}

// next returns the input whose record is the earliest. It is nil if none has a record, or if
// one that is known to lag may yet have an earlier one.
func (p *Partition) next() (first *Input) {
	if p.ordered != nil {
		return p.nextInOrder()
	}
	for _, in := range p.inputs {
		switch {
		case len(in.backlog) > 0 || in.shed > 0:
			if first == nil || in.head().Before(first.head()) {
				first = in
			}
		case in.position < in.end:
			return nil
		}
	}
	if first != nil && p.mindsTime && first.unvouched() {
		return nil
	}
	return first
}

// unvouched reports whether an input that seems to have no record may have got one before this one's next was fetched.
func (in *Input) unvouched() bool {
	return len(in.backlog) > 0 && in.backlog[0].Offset >= in.vouched &&
		slices.ContainsFunc(in.of.inputs, func(other *Input) bool { return len(other.backlog) == 0 && other.shed == 0 })
}

// Vouch follows an [Input.End] for each of the inputs, which were asked for once this one had been fetched up to that offset.
func (in *Input) Vouch(offset int64) {
	in.vouched = offset
	in.of.admit()
}

// NeedsRoom reports whether the next record waits for others to finish.
func (p *Partition) NeedsRoom() bool {
	if p.ordered != nil {
		return p.lacksRoom()
	}
	in := p.next()
	return in != nil && (len(in.backlog) > 0 || !in.hasRoom(in.position, in.shed))
}

// lacksRoom reports whether the next record could not be put in flight.
func (p *Partition) lacksRoom() bool {
	if p.ordered != nil {
		return p.ordered.blockedAt > 0
	}
	in := p.next()
	return in != nil && !in.hasRoom(in.admitted(), in.nextSize())
}

func (in *Input) hasRoom(offset int64, size int) bool {
	p := in.of
	held := &p.totals
	return p.hasRoomForATask() && (held.InFlight == 0 || held.InFlightBytes+size <= p.allowance+p.borrowed) && in.ledger.Fits(offset)
}

func (p *Partition) hasRoomForATask() bool {
	return p.totals.InFlight-p.parkedTasks+p.ticks < MaxInFlight && !p.hasEnoughReady()
}

// nextSize is that of the record which waits for room, or 0.
func (p *Partition) nextSize() int {
	if p.ordered != nil {
		return p.ordered.blockedAt
	} else if in := p.next(); in != nil {
		return in.nextSize()
	}
	return 0
}

func (in *Input) nextSize() int {
	if len(in.backlog) > 0 {
		return in.backlog[0].Size()
	}
	return in.shed
}

// admit moves records from the backlogs into flight, in the order of their timestamps, while there is room.
func (p *Partition) admit() {
	if p.ordered != nil {
		p.admitInOrder()
		return
	}
	for {
		for in := p.next(); in != nil && len(in.backlog) > 0 && in.leavesBacklog() && in.enter(in.backlog[0]); in = p.next() {
			in.pop()
		}
		if p.run != nil || !p.lacksRoom() {
			break
		} else if !p.parkStuck() {
			p.endGathering()
			break
		}
	}
	for _, in := range p.inputs {
		// Without this an idle group would stay one marker short of the end.
		if len(in.backlog) == 0 && in.ledger.Advance(in.position) {
			p.version++
		}
		in.passPendingEnd()
	}
	if p.hasParked() {
		p.catchUp()
	}
}

// enter puts a record in flight, unless it is finished already or its key is parked, and reports
// whether there was room.
func (in *Input) enter(r *record.Record) bool {
	if in.of.hasParked() && in.passOver(r) {
		return true
	}
	p, size := in.of, r.Size()
	if !in.hasRoom(r.Offset, size) {
		return false
	}
	if entry := in.ledger.Deliver(r.Offset); entry != nil && p.merges {
		p.addMerged(hashOf(r.Key), in.newTask(r, entry, size))
	} else if entry != nil {
		p.add(p.laneOf(r), in.newTask(r, entry, size))
	} else {
		// The commit may move all the same: its unfinished record may be gone.
		p.version++
	}
	return true
}

func (in *Input) newTask(r *record.Record, entry *ledger.Entry, size int) *task {
	t := spareTasks.Get().(*task)
	in.prepare(t, r.Detached(), entry == nil)
	in.putInFlight(t, entry, size)
	return t
}

// prepare fills an empty task.
func (in *Input) prepare(t *task, r *record.Record, reread bool) {
	p := in.of
	t.Record, t.Since, t.Fetched, t.input = r, p.now, p.sequence, in
	if p.alarms != nil {
		t.Watermark = in.watermarkOf(r, reread)
	}
	t.Muted = in.emitted != nil && in.emitted.Finished(r.Offset, hashOf(r.Key))
}

func (in *Input) putInFlight(t *task, entry *ledger.Entry, size int) {
	t.entry, t.size = entry, size
	in.of.totals.InFlight++
	in.of.totals.InFlightBytes += size
}
