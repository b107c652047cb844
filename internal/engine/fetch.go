package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/task/partition"
	"github.com/headwater/headwater/internal/wait"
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
	watchdog   *wait.Watchdog
	identities *identityWatch
	// topics, unless nil, are the next subscription. The reader is then a member.
	topics atomic.Pointer[[]string]

	follower *source.Follower[started]
	// full has the inputs that have no room.
	full []*input
	// heard has when each topic last delivered a record.
	heard map[string]time.Time
	// starved has, oldest first, those that were paused because the listener as a whole had no room.
	starved []*input
	// stuckBytes is what was still held when a wait for room last ran out.
	stuckBytes int64
	// keys is nil for a listener without state.
	keys *source.KeyCheck
	// complained is when it last logged that records could not be given their times.
	complained time.Time
}

type started struct {
	*input
	epoch uint64
}

// time gives records their times, if the listener hands over by those. While their format is unavailable they are fetched again and again.
func (f *fetcher) time(records []*record.Record) error {
	if f.set.listener.Time == nil {
		return nil
	}
	err := f.set.dispatcher.Time(records)
	if err != nil && time.Since(f.complained) > process.LogInterval {
		f.complained = time.Now()
		f.log.Warn("cannot find the records' times yet; retrying", fieldsOf(records[0].TopicPartition, zap.Error(err))...)
	}
	return err
}

// subscribe is for any goroutine.
func (f *fetcher) subscribe(topics []string) {
	f.topics.Store(&topics)
	f.interrupt()
}

func (f *fetcher) interrupt() { f.set.steer[f.index].Send() }

// run polls until ctx ends or the client fails for good.
func (f *fetcher) run(ctx context.Context) error {
	f.follower, f.heard = source.NewFollower[started](f.reader), map[string]time.Time{}
	defer f.watchdog.Excuse()
	return f.follower.Run(ctx, source.Consumer{Steer: f.steer, Changed: &f.set.steer[f.index], Interval: f.interval, Room: f.waitForRoom, Deliver: f.deliver})
}

func (f *fetcher) interval() time.Duration {
	const longest = 10 * time.Second
	if f.watchdog.Expect(longest + f.timeout); len(f.starved) > 0 {
		return patience
	}
	return longest
}

func (f *fetcher) steer(context.Context) error {
	if topics := f.topics.Swap(nil); topics != nil {
		if err := f.reader.(kafka.Member).Subscribe(*topics); err != nil {
			return fmt.Errorf("subscribing: %w", err)
		}
	}
	f.follower.Keep(func(_ record.TopicPartition, s started) bool {
		return someInput([]*input{s.input}, func(in *input) bool { return in.of.Epoch() == s.epoch && in.wantsRecords() })
	})
	// A poll's worth of room is for one partition, since it may well have records that large.
	if room := f.set.maxBytes - int(f.set.heldBytes.Load()); room > f.set.maxBytes/2 {
		f.starved = nil
	} else if room > 0 {
		f.starved = f.starved[min(len(f.starved), 1+room/kafka.MaxPollBytes):]
	}
	for _, o := range f.set.assigned() {
		in := o.inputs[f.index]
		o.mu.Lock()
		wanted, epoch, position := in.wantsRecords(), o.Epoch(), in.history.At(in.Position())
		o.mu.Unlock()
		// Only this goroutine changes the position of a running partition's input.
		if wanted && !slices.Contains(f.starved, in) {
			f.follower.Follow(in.ID, started{in, epoch}, position)
		}
	}
	return nil
}

func (f *fetcher) deliver(ctx context.Context, batches []kafka.Batch) error {
	f.identities.afterSilence(ctx, batches, f.heard)
	now, allowance, room := f.set.clock.Now(), f.allowance(), f.set.heldBytes.Load() < int64(f.set.maxBytes)
	sequence := clock.Sequence()
	for s, d := range f.follower.Route(batches) {
		b := d.Batch
		if err := cmp.Or(f.keys.Check(ctx, b), f.time(b.Records)); err != nil || !room && len(b.Records) > 0 {
			if errors.Is(err, cluster.ErrPartitionCount) {
				f.halt(err)
			}
			f.follower.Pause(s.ID)
			f.starved = append(f.starved, s.input)
			// Another topic's fetcher may have to make room.
			for i := range f.set.steer {
				f.set.steer[i].Send()
			}
			continue
		}
		s.of.update(func() {
			if s.of.Epoch() != s.epoch || s.of.Phase() != partition.Running || !f.followsOn(s.input, b) {
				return
			}
			if f.keys != nil {
				s.of.keyForms.AddFetched(b.Records)
			}
			if s.Fetched(b.Records, b.Next, allowance, now, sequence); isFull(s.input, 1, allowance) && !slices.Contains(f.full, s.input) {
				f.full = append(f.full, s.input)
			}
		})
	}
	return nil
}
