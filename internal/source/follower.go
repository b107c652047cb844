package source

import (
	"context"
	"iter"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// Follower reads a changing set of partitions through one reader, each on behalf of a T. It belongs
// to one goroutine.
type Follower[T comparable] struct {
	reader  kafka.Reader
	cursors map[record.TopicPartition]*cursor[T]
}

type cursor[T comparable] struct {
	of   T
	next int64
}

// NewFollower returns one that reads nothing yet.
func NewFollower[T comparable](reader kafka.Reader) *Follower[T] {
	return &Follower[T]{reader, map[record.TopicPartition]*cursor[T]{}}
}

// Follow reads a partition from a position, unless it is being read for that T already.
func (f *Follower[T]) Follow(id record.TopicPartition, of T, at kafka.Position) {
	if c := f.cursors[id]; c == nil || c.of != of {
		f.cursors[id] = &cursor[T]{of, at.Offset}
		f.reader.Resume(id, at)
	}
}

// Next is the offset that a partition's next batch follows on from, or [record.NoOffset] if it is not being read.
func (f *Follower[T]) Next(id record.TopicPartition) int64 {
	if c := f.cursors[id]; c != nil {
		return c.next
	}
	return record.NoOffset
}

// Pause stops reading a partition. What was prefetched is lost.
func (f *Follower[T]) Pause(id record.TopicPartition) {
	if f.cursors[id] != nil {
		delete(f.cursors, id)
		f.reader.Pause(id)
	}
}

// Keep pauses the partitions that are no longer wanted.
func (f *Follower[T]) Keep(wanted func(record.TopicPartition, T) bool) {
	for id, c := range f.cursors {
		if !wanted(id, c.of) {
			f.Pause(id)
		}
	}
}

// Delivery is a batch, with the offset that it follows on from.
type Delivery struct {
	kafka.Batch
	From int64
}

// Route yields each batch of a poll with its T. It leaves out the partitions that are paused by then.
func (f *Follower[T]) Route(batches []kafka.Batch) iter.Seq2[T, Delivery] {
	return func(yield func(T, Delivery) bool) {
		for _, b := range batches {
			if c := f.cursors[b.TopicPartition]; c != nil {
				d := Delivery{b, c.next}
				if c.next = b.Next; !yield(c.of, d) {
					return
				}
			}
		}
	}
}

// Consumer is what a follower reads for. An error from it ends [Follower.Run].
type Consumer struct {
	// Steer follows and pauses partitions. It is called at first, after each Send of Changed, and
	// whenever Interval has passed.
	Steer    func(context.Context) error
	Changed  *wait.Interrupt
	Interval func() time.Duration
	// Room, unless nil, waits for room, and returns how many records to poll.
	Room func(context.Context) int
	// Deliver gets the batches of a poll, which last until it returns.
	Deliver func(context.Context, []kafka.Batch) error
}

// Each is an Interval that never changes.
func Each(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

// Run polls until ctx ends, or the client or the consumer fails.
func (f *Follower[T]) Run(ctx context.Context, c Consumer) (err error) {
	for ctx.Err() == nil && err == nil {
		steady := c.Changed.Next(ctx, c.Interval())
		for err = c.Steer(ctx); err == nil && steady.Err() == nil; {
			limit := kafka.MaxPollRecords
			if c.Room != nil {
				limit = c.Room(steady)
			}
			var batches []kafka.Batch
			if batches, err = f.reader.Poll(steady, limit); err == nil && len(batches) > 0 {
				err = c.Deliver(ctx, batches)
			}
		}
		c.Changed.Send()
	}
	return err
}
