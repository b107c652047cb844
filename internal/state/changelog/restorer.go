package changelog

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Restorer reads changelog partitions side by side through one client, so that
// a partition held up by an open transaction delays no other.
type Restorer struct {
	reader kafka.Reader

	mu sync.Mutex
	// wanted has the latest request for each partition. A change to it ends the poll.
	wanted  map[record.TopicPartition]*restore
	endPoll context.CancelFunc
}

type restore struct {
	ctx      context.Context
	from, to int64
	// read carries batches to the caller, so that applying them overlaps with polling.
	read chan kafka.Batch
}

// NewRestorer returns a restorer that works while Run does.
func NewRestorer(reader kafka.Reader) *Restorer {
	return &Restorer{reader: reader, wanted: map[record.TopicPartition]*restore{}, endPoll: func() {}}
}

// Restore hands apply the batches from from up to to. The latter must be the high
// watermark, not the last stable offset: committed records can hide behind a
// dead owner's open transaction, and this waits until it has ended. The only
// errors are the context's and those of apply.
func (r *Restorer) Restore(ctx context.Context, tp record.TopicPartition, from, to int64, apply func(kafka.Batch) error) error {
	if from >= to {
		return nil
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	req := &restore{ctx: ctx, from: from, to: to, read: make(chan kafka.Batch, 2)}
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

func (r *Restorer) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.endPoll()
}

// Run serves restores until ctx ends or the client fails for good.
func (r *Restorer) Run(ctx context.Context) (err error) {
	var started map[record.TopicPartition]*restore
	for ctx.Err() == nil && err == nil {
		unchanged, endPoll := context.WithCancel(ctx)
		r.mu.Lock()
		wanted := maps.Clone(r.wanted)
		r.endPoll = endPoll
		r.mu.Unlock()
		for tp := range started {
			if wanted[tp] == nil {
				r.reader.Pause(tp)
			}
		}
		for tp, req := range wanted {
			if started[tp] != req {
				r.reader.Start(tp, req.from)
			}
		}
		started, err = wanted, r.poll(unchanged, wanted)
		endPoll()
	}
	return err
}

func (r *Restorer) poll(ctx context.Context, started map[record.TopicPartition]*restore) error {
	for ctx.Err() == nil {
		batches, err := r.reader.Poll(ctx, kafka.MaxPollRecords)
		if err != nil {
			return err
		}
		for _, batch := range batches {
			if req := started[batch.TopicPartition]; req != nil {
				batch.Records = slices.Clone(batch.Records)
				select {
				case req.read <- batch:
				case <-req.ctx.Done():
				}
			}
		}
	}
	return nil
}
