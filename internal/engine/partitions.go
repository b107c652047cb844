package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// maxEffects is how many effects may wait for Kafka before handlers do too.
const maxEffects = 25_000

// partitions are those of one listener on this replica, with the signals through which a change
// to one reaches the engine's parts.
type partitions struct {
	listener *plan.Listener
	// joined has the full names of the topics whose partitions go together, if any do.
	joined []string
	clock  clock.Clock
	// maxBytes bounds the records in flight, and again their effects.
	maxBytes int
	pool     *pool
	// spillDirs are for the records that wait for their turn in time order.
	spillDirs []string
	// dispatcher is set before any partition is assigned.
	dispatcher *process.Dispatcher

	// steer tells each fetcher that an input wants starting or pausing.
	steer []wait.Interrupt
	// endsWanted tells that an alarm waits to hear where the logs end.
	endsWanted wait.Signal
	// reread tells the rereader that a parked key may want records.
	reread wait.Signal
	// rereading ends the rereader's poll for the same reason.
	rereading wait.Interrupt
	// diskFull and sampling keep handlers from starting.
	diskFull, sampling atomic.Bool
	// commitNow wakes the committer, and flush has it store positions ahead of its interval.
	commitNow wait.Signal
	flush     atomic.Bool
	// dropped tells the assignment that a partition wants loading.
	dropped wait.Signal
	// changed follows each change of phase, commit, and run of turns.
	changed wait.Broadcast

	// These total those of all partitions. The records lag behind a little, except at zero.
	inFlight, heldBytes, effects, effectBytes atomic.Int64

	mu sync.Mutex
	// known has all that were ever assigned, since a handler can outlast an assignment.
	known map[record.TopicPartition]*assignedPartition
	// current is in order. It is replaced, never changed.
	current []*assignedPartition
}

func newPartitions(l *plan.Listener, joined []string, s Settings) *partitions {
	set := &partitions{
		listener: l, joined: joined, clock: s.Clock, maxBytes: s.MaxInFlightBytes, spillDirs: spillDirs(s), steer: make([]wait.Interrupt, max(1, len(joined))), endsWanted: make(wait.Signal, 1),
		reread: make(wait.Signal, 1), commitNow: make(wait.Signal, 1), dropped: make(wait.Signal, 1), known: map[record.TopicPartition]*assignedPartition{},
	}
	set.pool = newPool(set)
	return set
}

// assigned must not be changed.
func (s *partitions) assigned() []*assignedPartition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// lowest returns the first partition, and whether there is any.
func (s *partitions) lowest() (record.TopicPartition, bool) {
	if all := s.assigned(); len(all) > 0 {
		return all[0].id, true
	}
	return record.TopicPartition{}, false
}

func (s *partitions) all() []*assignedPartition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.known))
}

func (s *partitions) assign(ids []record.TopicPartition) {
	var added []*assignedPartition
	s.mu.Lock()
	for _, id := range ids {
		if s.known[id] == nil {
			s.known[id] = newAssignedPartition(s, s.withPartners(id))
		}
		if o := s.known[id]; !o.assigned.Swap(true) {
			added = append(added, o)
		}
	}
	s.current = slices.SortedFunc(slices.Values(slices.Concat(s.current, added)), func(a, b *assignedPartition) int { return compare(a.id, b.id) })
	s.mu.Unlock()
	each(added, func(o *assignedPartition) {
		o.leaving, o.gaveUp = false, false
		for _, in := range o.inputs {
			in.rewound, in.high = record.NoOffset, -1
		}
	})
	s.dropped.Send()
	s.commitNow.Send()
}

// withPartners returns the inputs of the partitions that the group knows by those ids.
func (s *partitions) withPartners(ids ...record.TopicPartition) (all []record.TopicPartition) {
	if len(s.joined) == 0 {
		return slices.Clone(ids)
	}
	for _, topic := range s.joined {
		for _, id := range ids {
			all = append(all, record.TopicPartition{Topic: topic, Partition: id.Partition})
		}
	}
	return all
}

// leader returns the id by which the group knows an input's partition.
func (s *partitions) leader(id record.TopicPartition) record.TopicPartition {
	if slices.Contains(s.joined, id.Topic) {
		id.Topic = s.joined[0]
	}
	return id
}

// input is nil unless it is assigned.
func (s *partitions) input(id record.TopicPartition) *input {
	for _, o := range s.find([]record.TopicPartition{s.leader(id)}) {
		return o.inputs[max(0, slices.Index(s.joined, id.Topic))]
	}
	return nil
}

// find leaves out those that are not assigned.
func (s *partitions) find(ids []record.TopicPartition) (found []*assignedPartition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if o := s.known[id]; o != nil && o.assigned.Load() {
			found = append(found, o)
		}
	}
	return found
}

// unassign gives up what the partitions have not committed.
func (s *partitions) unassign(leaving []*assignedPartition) {
	s.mu.Lock()
	for _, o := range leaving {
		o.assigned.Store(false)
	}
	s.current = slices.DeleteFunc(slices.Clone(s.current), func(o *assignedPartition) bool { return !o.assigned.Load() })
	s.mu.Unlock()
	for _, o := range leaving {
		o.update(o.drop)
	}
}

// effectsReach compares the totals with a part of their limits.
func (s *partitions) effectsReach(part float64) bool {
	return float64(s.effects.Load()) >= part*maxEffects || float64(s.effectBytes.Load()) >= part*float64(s.maxBytes)
}

// mayRun reports whether handlers may start.
func (s *partitions) mayRun() bool {
	return !s.listener.Switch.Paused() && !s.diskFull.Load() && !s.sampling.Load() && !s.effectsReach(1)
}

func (s *partitions) commitSoon() {
	s.flush.Store(true)
	s.commitNow.Send()
}

// some reports whether is holds for any of the partitions, each under its lock.
func some(all []*assignedPartition, is func(*assignedPartition) bool) bool {
	return slices.ContainsFunc(all, func(o *assignedPartition) bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		return is(o)
	})
}

// each visits the partitions, each under its lock.
func each(all []*assignedPartition, visit func(*assignedPartition)) {
	some(all, func(o *assignedPartition) bool { visit(o); return false })
}

// someInput is [some] for inputs.
func someInput(all []*input, is func(*input) bool) bool {
	return slices.ContainsFunc(all, func(in *input) bool {
		in.of.mu.Lock()
		defer in.of.mu.Unlock()
		return is(in)
	})
}
