package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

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
)

// fetcher polls for exactly the partitions that want records. It never runs a handler, so a
// slow one cannot cost the member its place in the group.
type fetcher struct {
	reporter
	member kafka.Member
	set    *partitions
	// timeout is the longest that a poll can take, with a rebalance in it.
	timeout  time.Duration
	watchdog *watchdog
	// topics, unless nil, are the next subscription.
	topics atomic.Pointer[[]string]

	// started has what the member is fetching, and full the partitions that have no room.
	started map[record.TopicPartition]started
	full    []*owned
	// starved has, oldest first, those that were paused because the listener as a whole had no room.
	starved []*owned
	// stuckBytes is what was still held when a wait for room last ran out.
	stuckBytes int64
	// keys is nil for a listener without state.
	keys *keyCheck
}

type started struct {
	*owned
	epoch uint64
}

// subscribe is for any goroutine.
func (f *fetcher) subscribe(topics []string) {
	f.topics.Store(&topics)
	f.set.steer.send()
}

// run polls until ctx ends or the client fails for good.
func (f *fetcher) run(ctx context.Context) error {
	f.started = map[record.TopicPartition]started{}
	defer f.watchdog.excuse()
	defer f.set.steer.send()
	for ctx.Err() == nil {
		longest := 10 * time.Second
		if f.watchdog.expect(longest + f.timeout); len(f.starved) > 0 {
			longest = patience
		}
		steady := f.set.steer.next(ctx, longest)
		if topics := f.topics.Swap(nil); topics != nil {
			if err := f.member.Subscribe(*topics); err != nil {
				return fmt.Errorf("subscribing: %w", err)
			}
		}
		for f.steer(); steady.Err() == nil; {
			batches, err := f.member.Poll(steady, f.waitForRoom(steady))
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
		if some([]*owned{s.owned}, func(o *owned) bool { return o.Epoch() != s.epoch || !o.wantsRecords() }) {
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
		o.mu.Lock()
		wanted, epoch, position := o.wantsRecords(), o.Epoch(), o.Position()
		o.mu.Unlock()
		// Only this goroutine changes the position of a running partition.
		if _, fetching := f.started[o.id]; wanted && !fetching && !slices.Contains(f.starved, o) {
			f.started[o.id] = started{o, epoch}
			f.member.Start(o.id, position)
		}
	}
}

func (f *fetcher) pause(id record.TopicPartition) {
	delete(f.started, id)
	f.member.Pause(id)
}

func (f *fetcher) deliver(ctx context.Context, batches []kafka.Batch) {
	if len(batches) == 0 {
		return
	}
	now, allowance, room := f.set.clock.Now(), f.allowance(), f.set.heldBytes.Load() < int64(f.set.maxBytes)
	for _, b := range batches {
		s, fetching := f.started[b.TopicPartition]
		if !fetching {
			continue
		}
		if err := f.keys.check(ctx, b); err != nil || !room && len(b.Records) > 0 {
			if errors.Is(err, cluster.ErrPartitionCount) {
				f.halt(err)
			}
			f.pause(s.id)
			f.starved = append(f.starved, s.owned)
			f.set.steer.send()
			continue
		}
		s.update(func() {
			if s.Epoch() != s.epoch || s.Phase() != partition.Running || !f.followsOn(s.owned, b) {
				return
			}
			if s.Fetched(b.Records, b.Next, allowance, now); isFull(s.owned, 1, allowance) && !slices.Contains(f.full, s.owned) {
				f.full = append(f.full, s.owned)
			}
		})
	}
}

// allowance is one partition's share of the bytes in flight.
func (f *fetcher) allowance() int { return f.set.maxBytes / max(1, len(f.set.assigned())) }

// followsOn reports whether the log is still the one that the partition has read. It needs the lock.
func (f *fetcher) followsOn(o *owned, b kafka.Batch) bool {
	if b.First() < o.Position() {
		f.log.Warn("the log was truncated or recreated; reading it again from the new position",
			o.fields(zap.Int64("was_at", o.Position()), zap.Int64("offset", b.First()))...)
		o.rewound = b.First()
		o.drop()
		return false
	}
	// Most gaps are markers or compaction. Only the log's start tells.
	f.expired(o, o.Position(), min(b.First(), b.LogStart))
	return true
}

// isFull reports whether the backlog has reached that many times its limit. It needs the lock.
func isFull(o *owned, times, allowance int) bool {
	held := o.Totals()
	return held.Backlog >= times*kafka.MaxPollRecords || held.Backlog > 0 && held.BacklogBytes >= times*min(kafka.MaxPollBytes, allowance)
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
	s.changed.await(ctx, patience, func() bool { return !some(f.full, func(o *owned) bool { return o.Totals().Backlog > 0 }) })
	// While work is waiting for a worker, other partitions' records would help no one.
	times, allowance := 4, f.allowance()
	if ctx.Err() == nil && s.pool.spare() {
		times = 1
	}
	f.full = slices.DeleteFunc(f.full, func(o *owned) (settled bool) {
		o.update(func() {
			o.stalled = o.stalled || isFull(o, times, allowance)
			settled = o.stalled || !isFull(o, 1, allowance)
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
	if s.changed.await(ctx, patience, func() bool { return s.heldBytes.Load() <= max(int64(s.maxBytes)-1, f.stuckBytes) }) || ctx.Err() != nil {
		return
	}
	for _, o := range s.assigned() {
		var shed bool
		o.update(func() {
			if shed = o.Totals().Backlog > 0; shed {
				o.Shed()
				o.stalled = true
			}
		})
		if shed {
			f.pause(o.id)
			s.steer.send()
		}
	}
	f.stuckBytes = s.heldBytes.Load()
}
