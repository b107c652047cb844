package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// Ranges reads parts of logs side by side through one client, so that
// a partition held up by an open transaction delays no other.
type Ranges struct {
	follower *Follower[*reading]

	mu sync.Mutex
	// wanted has the latest request for each partition. A change to it ends the poll.
	wanted  map[record.TopicPartition]*reading
	changed wait.Interrupt
}

type reading struct {
	ctx  context.Context
	from kafka.Position
	// read carries batches to the caller, so that applying them overlaps with polling.
	read chan kafka.Batch
}

// NewRanges returns one that works while Run does.
func NewRanges(reader kafka.Reader) *Ranges {
	return &Ranges{follower: NewFollower[*reading](reader), wanted: map[record.TopicPartition]*reading{}}
}

// Read hands apply the batches from a position up to an end. The latter must be the high
// watermark, not the last stable offset: committed records can hide behind a
// dead owner's open transaction, and this waits until it has ended. The only
// errors are the context's and those of apply.
func (r *Ranges) Read(ctx context.Context, tp record.TopicPartition, at kafka.Position, to int64, apply func(kafka.Batch) error) error {
	from := at.Offset
	if from >= to {
		return nil
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	req := &reading{ctx: ctx, from: at, read: make(chan kafka.Batch, 2)}
	r.change(func() {
		// An abandoned request must not displace its successor.
		if ctx.Err() == nil {
			r.wanted[tp] = req
		}
	})
	defer r.change(func() {
		if r.wanted[tp] == req {
			delete(r.wanted, tp)
		}
	})
	for from < to {
		select {
		case batch := <-req.read:
			// Once the context has ended, batches may have been left out.
			if err := ctx.Err(); err != nil {
				return err
			} else if err := apply(batch); err != nil {
				return err
			}
			from = batch.Next
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *Ranges) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Send()
}

// Run serves the calls of Read until ctx ends or the client fails for good.
func (r *Ranges) Run(ctx context.Context) error {
	return r.follower.Run(ctx, Consumer{Steer: r.steer, Changed: &r.changed, Interval: Each(time.Hour), Deliver: r.deliver})
}

func (r *Ranges) steer(context.Context) error {
	r.mu.Lock()
	wanted := maps.Clone(r.wanted)
	r.mu.Unlock()
	r.follower.Keep(func(id record.TopicPartition, _ *reading) bool { return wanted[id] != nil })
	for id, req := range wanted {
		r.follower.Follow(id, req, req.from)
	}
	return nil
}

func (r *Ranges) deliver(_ context.Context, batches []kafka.Batch) error {
	for req, d := range r.follower.Route(batches) {
		d.Records = slices.Clone(d.Records)
		select {
		case req.read <- d.Batch:
		case <-req.ctx.Done():
		}
	}
	return nil
}
