package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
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
			if f.keys != nil {
				s.of.keyForms.addFetched(b.Records)
			}
			if s.Fetched(b.Records, b.Next, allowance, now, sequence); isFull(s.input, 1, allowance) && !slices.Contains(f.full, s.input) {
				f.full = append(f.full, s.input)
			}
		})
	}
}
