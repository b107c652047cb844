package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
)

const (
	// patience is how long polling waits for a full partition. Pausing it instead throws away
	// what was prefetched, so that is for one that stays full.
	patience = 100 * time.Millisecond
	// Above highWater records in flight, polling waits up to catchUpTime for busy workers to get
	// down to lowWater. Records that are handled soon are still in the CPU's cache.
	highWater   = 2 * kafka.MaxPollRecords
	lowWater    = highWater / 4
	catchUpTime = 2 * time.Millisecond
	// maxBacklog lets polling go on while a worker is busy with a run.
	maxBacklog = 2 * kafka.MaxPollRecords
)

// fetcher polls for exactly the inputs that want records. It never runs a handler, so a
// slow one cannot cost the member its place in the group.
//
// Each further topic of a listener with state has a fetcher of its own, outside the group, so that
// waiting for room in one topic never holds up the earlier records of another.
type fetcher struct {
	reporter
	reader kafka.Reader
	// index is that of its input in each partition.
	index int
	set   *partitions
	// timeout is the longest that a poll can take, with a rebalance in it.
	timeout    time.Duration
	watchdog   *watchdog
	identities *identityWatch
	// topics, unless nil, are the next subscription. The reader is then a member.
	topics atomic.Pointer[[]string]

	// started has what the reader is fetching, and full the inputs that have no room.
	started map[record.TopicPartition]started
	full    []*input
	// heard has when each topic last delivered a record.
	heard map[string]time.Time
	// starved has, oldest first, those that were paused because the listener as a whole had no room.
	starved []*input
	// stuckBytes is what was still held when a wait for room last ran out.
	stuckBytes int64
	// keys is nil for a listener without state.
	keys *keyCheck
}

type started struct {
	*input
	epoch uint64
}

// subscribe is for any goroutine.
func (f *fetcher) subscribe(topics []string) {
	f.topics.Store(&topics)
	f.interrupt()
}

func (f *fetcher) interrupt() { f.set.steer[f.index].send() }

// run polls until ctx ends or the client fails for good.
func (f *fetcher) run(ctx context.Context) error {
	f.started, f.heard = map[record.TopicPartition]started{}, map[string]time.Time{}
	defer f.watchdog.excuse()
	defer f.interrupt()
	for ctx.Err() == nil {
		longest := 10 * time.Second
		if f.watchdog.expect(longest + f.timeout); len(f.starved) > 0 {
			longest = patience
		}
		steady := f.set.steer[f.index].next(ctx, longest)
		if topics := f.topics.Swap(nil); topics != nil {
			if err := f.reader.(kafka.Member).Subscribe(*topics); err != nil {
				return fmt.Errorf("subscribing: %w", err)
			}
		}
		for f.steer(); steady.Err() == nil; {
			batches, err := f.reader.Poll(steady, f.waitForRoom(steady))
			if err != nil {
				return err
			}
			f.deliver(ctx, batches)
		}
	}
	return nil
}

func (f *fetcher) steer() {
	for id, s := range f.started {
		if someInput([]*input{s.input}, func(in *input) bool { return in.of.Epoch() != s.epoch || !in.wantsRecords() }) {
			f.pause(id)
		}
	}
	// A poll's worth of room is for one partition, since it may well have records that large.
	if room := f.set.maxBytes - int(f.set.heldBytes.Load()); room > f.set.maxBytes/2 {
		f.starved = nil
	} else if room > 0 {
		f.starved = f.starved[min(len(f.starved), 1+room/kafka.MaxPollBytes):]
	}
	for _, o := range f.set.assigned() {
		in := o.inputs[f.index]
		o.mu.Lock()
		wanted, epoch, position := in.wantsRecords(), o.Epoch(), in.history.at(in.Position())
		o.mu.Unlock()
		// Only this goroutine changes the position of a running partition's input.
		if _, fetching := f.started[in.ID]; wanted && !fetching && !slices.Contains(f.starved, in) {
			f.started[in.ID] = started{in, epoch}
			f.reader.Resume(in.ID, position)
		}
	}
}

func (f *fetcher) pause(id record.TopicPartition) {
	delete(f.started, id)
	f.reader.Pause(id)
}

func (f *fetcher) deliver(ctx context.Context, batches []kafka.Batch) {
	if len(batches) == 0 {
		return
	}
	f.identities.afterSilence(ctx, batches, f.heard)
	now, allowance, room := f.set.clock.Now(), f.allowance(), f.set.heldBytes.Load() < int64(f.set.maxBytes)
	sequence := clock.Sequence()
	for _, b := range batches {
		s, fetching := f.started[b.TopicPartition]
		if !fetching {
			continue
		}
		if err := f.keys.check(ctx, b); err != nil || !room && len(b.Records) > 0 {
			if errors.Is(err, cluster.ErrPartitionCount) {
				f.halt(err)
			}
			f.pause(s.ID)
			f.starved = append(f.starved, s.input)
			// Another topic's fetcher may have to make room.
			for i := range f.set.steer {
				f.set.steer[i].send()
			}
			continue
		}
		s.of.update(func() {
			if s.of.Epoch() != s.epoch || s.of.Phase() != partition.Running || !f.followsOn(s.input, b) {
				return
			}
			if s.Fetched(b.Records, b.Next, allowance, now, sequence); isFull(s.input, 1, allowance) && !slices.Contains(f.full, s.input) {
				f.full = append(f.full, s.input)
			}
		})
	}
}

// allowance is one partition's share of the bytes in flight.
func (f *fetcher) allowance() int { return f.set.maxBytes / max(1, len(f.set.assigned())) }

// followsOn reports whether the log is still the one that the partition has read. It needs the lock.
func (f *fetcher) followsOn(in *input, b kafka.Batch) bool {
	if in.history.follow(b) || b.First() < in.Position() {
		f.log.Warn("the log was truncated or recreated; reading it again from the new position",
			fieldsOf(in.ID, zap.Int64("was_at", in.Position()), zap.Int64("offset", b.First()))...)
		in.rewound = b.First()
		in.of.drop()
		return false
	}
	// Most gaps are markers or compaction. Only the log's start tells.
	f.expired(in, in.Position(), min(b.First(), b.LogStart))
	return true
}

// isFull reports whether the backlog has reached that many times its limit. It needs the lock.
func isFull(in *input, times, allowance int) bool {
	records, bytes := in.Backlog()
	if n := len(in.of.inputs); n > 1 {
		// Fetchers come to a partition at different times, so one input may have to wait long for another.
		return records > 0 && bytes >= allowance/(n+1)
	}
	return records >= times*maxBacklog || records > 0 && bytes >= times*min(kafka.MaxPollBytes, allowance)
}

// waitForRoom applies back-pressure, and returns how many records to poll.
func (f *fetcher) waitForRoom(ctx context.Context) (limit int) {
	s := f.set
	if s.inFlight.Load() > highWater && s.pool.backedUp() {
		s.changed.await(ctx, catchUpTime, func() bool { return s.inFlight.Load() <= lowWater || !s.pool.backedUp() })
	}
	if f.waitForBytes(ctx); len(f.full) == 0 {
		return kafka.MaxPollRecords
	}
	s.changed.await(ctx, patience, func() bool {
		return !someInput(f.full, func(in *input) bool { records, _ := in.Backlog(); return records > 0 && in.of.NeedsRoom() })
	})
	// While work is waiting for a worker, other partitions' records would help no one.
	times, allowance := 4, f.allowance()
	if ctx.Err() == nil && s.pool.spare() {
		times = 1
	}
	f.full = slices.DeleteFunc(f.full, func(in *input) (settled bool) {
		in.of.update(func() {
			in.stalled = in.stalled || isFull(in, times, allowance)
			settled = in.stalled || !isFull(in, 1, allowance)
		})
		return settled
	})
	if len(f.full) > 0 {
		// Just enough to stay in the group and to hear of a rebalance.
		return 1
	}
	return kafka.MaxPollRecords
}

// waitForBytes waits while the listener as a whole is full. If it stays so, the records that are
// not in flight go, to be fetched again: stuck partitions must not keep the others' room.
func (f *fetcher) waitForBytes(ctx context.Context) {
	s := f.set
	if held := s.heldBytes.Load(); held < int64(s.maxBytes) {
		f.stuckBytes = min(f.stuckBytes, held)
		return
	}
	noWorse := s.changed.await(ctx, patience, func() bool { return s.heldBytes.Load() <= max(int64(s.maxBytes)-1, f.stuckBytes) })
	if ctx.Err() != nil || noWorse && (len(s.joined) == 0 || s.heldBytes.Load() < int64(s.maxBytes)) {
		return
	}
	for _, o := range s.assigned() {
		in, shed := o.inputs[f.index], false
		o.update(func() {
			// A backlog that waits for another input must never keep the room which that one needs.
			if records, _ := in.Backlog(); records > 0 && (!noWorse || !o.NeedsRoom()) {
				in.Shed()
				in.stalled, shed = true, true
			}
		})
		if shed {
			f.pause(in.ID)
			f.interrupt()
		}
	}
	f.stuckBytes = s.heldBytes.Load()
}
