package partition

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
)

// A batch is the first tasks of one lane. With state or in partition order, the lanes are as they are
// without batches. Otherwise the records of many keys share a merged lane, which stands for each of them
// while it has one of its tasks. Merged lanes run side by side, and one is split when a key fails.

type batches struct {
	// gathering has the held lanes that wait for their batch to fill, with one more than its bytes.
	gathering map[*lane]int
	// merged has, by their hashes, the keys that have tasks in a merged lane. members has that lane's.
	merged  map[uint64]*lane
	members map[*lane][]uint64
	// filling, unless nil, is the merged lane that takes the keys which have no lane.
	filling *lane
	// lastID is that of the latest merged lane. Should a key have it as its hash, it only waits for the others.
	lastID uint64
	// overtakes is set once the handler has finished a record behind one of its key that failed. The commit cannot say that of a parked key.
	overtakes bool
}

func newBatches() batches {
	return batches{gathering: map[*lane]int{}, merged: map[uint64]*lane{}, members: map[*lane][]uint64{}}
}

// addMerged queues a record of a listener whose batches have many keys.
func (p *Partition) addMerged(key uint64, t *task) {
	into, fresh := p.merged[key], false
	if into == nil {
		if p.lanes.Lane(key) != nil || p.isParked(key) {
			p.add(key, t)
			return
		} else if fresh = p.filling == nil || p.isFull(p.filling); fresh {
			p.filling = p.newMerged()
		}
		into = p.filling
	}
	p.noteMember(t.Record.Key, into)
	if p.add(into.ID, t); fresh {
		p.lanes.Release(into)
	}
}

// gather holds a lane until at, or until it has more records. Where it can, it joins another that does.
func (p *Partition) gather(lane *lane, at time.Time) {
	into := lane
	for other := range p.gathering {
		if p.order == plan.Unordered || p.members[lane] != nil && p.members[other] != nil {
			into = other
			break
		} else if p.members[lane] == nil {
			break
		}
	}
	bytes := max(1, p.gathering[into])
	for t := range lane.Items() {
		bytes += len(t.Record.Key) + len(t.Record.Value)
	}
	if p.gathering[into] = bytes; p.members[into] != nil {
		p.filling = into
	}
	if into == lane {
		p.held.Set(lane, at)
		return
	}
	p.forgetMembers(lane)
	tasks := takeAll(lane)
	if p.lanes.Release(lane); p.merges {
		tasks = append(takeAll(into), tasks...)
		slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.Record.Offset, b.Record.Offset) })
	}
	for _, t := range tasks {
		p.merge(t, into)
	}
	if p.isFull(into) {
		p.release(into)
	} else if at.Before(p.held.At(into)) {
		p.held.Set(into, at)
	}
}

func takeAll(from *lane) (all []*task) {
	for from.Len() > 0 {
		all = append(all, from.Pop())
	}
	return all
}

func (p *Partition) isFull(lane *lane) bool {
	return lane.Len() >= p.batch.Records || p.gathering[lane] > p.batch.Bytes
}

// newMerged returns a lane that is empty and held.
func (p *Partition) newMerged() *lane {
	for p.lastID++; p.lanes.Lane(p.lastID) != nil; {
		p.lastID++
	}
	return p.lanes.Hold(p.lastID)
}

func (p *Partition) merge(t *task, into *lane) {
	p.lanes.Add(into.ID, t)
	p.noteMember(t.Record.Key, into)
}

func (p *Partition) noteMember(recordKey []byte, of *lane) {
	if key := hashOf(recordKey); p.merges && p.merged[key] != of {
		p.merged[key], p.members[of] = of, append(p.members[of], key)
	}
}

func (p *Partition) forgetMembers(of *lane) {
	for _, key := range p.members[of] {
		delete(p.merged, key)
	}
	delete(p.members, of)
}

// splitAfter follows a merged lane's turn. The keys that have nothing left in it go, and so do
// those that would only wait for another's failure.
func (p *Partition) splitAfter(lane *lane, result *process.Result) {
	p.forgetMembers(lane)
	if !result.Failed || lane.Len() == 0 {
		for t := range lane.Items() {
			p.noteMember(t.Record.Key, lane)
		}
		return
	}
	failed := map[uint64]bool{hashOf(lane.First().Record.Key): true}
	for t := range lane.Items() {
		if t.Retries {
			failed[hashOf(t.Record.Key)], t.Retries = true, false
		}
	}
	rest := p.newMerged()
	for _, t := range takeAll(lane) {
		if failed[hashOf(t.Record.Key)] {
			p.merge(t, lane)
		} else {
			p.merge(t, rest)
		}
	}
	p.lanes.Release(rest)
}

// splitStuck gives the keys of the merged lanes that wait after a failure their own, which can be parked.
func (p *Partition) splitStuck() {
	for _, merged := range slices.Collect(maps.Keys(p.members)) {
		at := p.held.At(merged)
		if !p.stuck[merged] || at.IsZero() || p.holding[merged] || merged.Len() <= 2*len(p.members[merged]) {
			continue
		}
		p.forgetMembers(merged)
		for _, t := range takeAll(merged) {
			key := hashOf(t.Record.Key)
			if p.lanes.Lane(key) == nil {
				own := p.lanes.Hold(key)
				p.held.Set(own, at)
				p.stuck[own] = true
			}
			p.lanes.Add(key, t)
		}
		p.unstick(merged)
		p.release(merged)
	}
}

// mayPark reports whether all of a lane's records after its first can be read again. Those of a batch can
// finish out of order.
func (p *Partition) mayPark(lane *lane) bool {
	if p.batch == nil {
		return true
	} else if p.overtakes && !p.exactlyOnce {
		// At least once, parked keys are handled in whole batches, so as to catch up quickly.
		return false
	}
	return p.members[lane] == nil && p.held.Has(lane) && !slices.ContainsFunc(slices.Collect(lane.Items()), func(t *task) bool { return t.overtaken })
}

// noteOvertaken takes a finished task, and those before it in its batch that are not.
func (p *Partition) noteOvertaken(finished *task, left []*task) {
	for _, t := range left {
		if string(t.Record.Key) == string(finished.Record.Key) {
			t.overtaken, p.overtakes = true, true
		}
	}
}

// endGathering lets batches go as they are, once nothing else can make room for more records.
func (p *Partition) endGathering() {
	if len(p.gathering) == 0 || p.lanes.Ready() > 0 || p.Busy() {
		return
	}
	lanes := slices.SortedFunc(maps.Keys(p.gathering), func(a, b *lane) int { return cmp.Compare(a.First().Record.Offset, b.First().Record.Offset) })
	for _, lane := range lanes {
		lane.First().Since = time.Time{}
		p.release(lane)
	}
}
