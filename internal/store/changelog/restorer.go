package changelog

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Source reads committed records from partitions that it is told to follow.
type Source interface {
	Follow(tp record.TopicPartition, offset int64) error
	Unfollow(tp record.TopicPartition) error
	// Wake makes the source notice at once what it was told to follow.
	Wake()
	Poll(timeout time.Duration, limit int) (record.Polled, error)
}

// Restorer reads changelog partitions side by side through one client, so that
// a partition held up by an open transaction delays no other.
type Restorer struct {
	source   Source
	requests chan *restore
	// active is owned by the goroutine in Run.
	active map[record.TopicPartition]*restore
}

type restore struct {
	ctx      context.Context
	tp       record.TopicPartition
	from, to int64
	permille *atomic.Int64
	// read carries records to the caller, so that applying them overlaps with polling.
	// It is closed after the last. Until sent, they gather in unsent.
	read   chan []*record.Record
	unsent []*record.Record
}

// NewRestorer returns a restorer that works while Run does.
func NewRestorer(source Source) *Restorer {
	return &Restorer{source: source, requests: make(chan *restore), active: map[record.TopicPartition]*restore{}}
}

// Restore hands apply the records from from up to to. The latter must be the high
// watermark, not the last stable offset: committed records can hide behind a
// dead owner's open transaction, and this waits until it has ended. The only
// errors are the context's and those of apply. Progress is kept in permille, and up to
// ahead polls of a MiB each wait for apply.
func (r *Restorer) Restore(ctx context.Context, tp record.TopicPartition, from, to int64, permille *atomic.Int64, ahead int, apply func([]*record.Record) error) error {
	if from >= to {
		return nil
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	req := &restore{ctx: ctx, tp: tp, from: from, to: to, permille: permille, read: make(chan []*record.Record, ahead)}
	select {
	case r.requests <- req:
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		select {
		case records, more := <-req.read:
			// Once the context has ended, records may have been left out.
			if !more || ctx.Err() != nil {
				return ctx.Err()
			}
			if err := apply(records); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Run serves restores until ctx ends or the client fails for good.
func (r *Restorer) Run(ctx context.Context) error {
	// Even an idle client queues notices, which must be polled away.
	idle := time.NewTicker(time.Second)
	defer idle.Stop()
	for ctx.Err() == nil {
		var req *restore
		if len(r.active) == 0 {
			select {
			case req = <-r.requests:
			case <-idle.C:
			case <-ctx.Done():
			}
		}
		if err := r.admit(req); err != nil {
			return err
		}
		if err := r.read(); err != nil {
			return err
		}
	}
	return nil
}

// admit starts req, if any, and all waiting requests, and ends abandoned ones.
func (r *Restorer) admit(req *restore) error {
	for {
		// A partition is asked for again only after its last request was
		// abandoned, so this also clears the way for req.
		for _, old := range r.active {
			if old.ctx.Err() != nil {
				if err := r.stop(old); err != nil {
					return err
				}
			}
		}
		if req != nil && req.ctx.Err() == nil {
			r.active[req.tp] = req
			if err := r.source.Follow(req.tp, req.from); err != nil {
				return err
			}
		}
		select {
		case req = <-r.requests:
		default:
			return nil
		}
	}
}

func (r *Restorer) read() error {
	polled, err := r.source.Poll(5*time.Millisecond, 1000)
	if len(r.active) > 0 && len(polled.Records) == 0 {
		r.source.Wake()
	}
	for _, rec := range polled.Records {
		if req := r.active[rec.TopicPartition]; req != nil {
			req.unsent = append(req.unsent, rec)
			err = cmp.Or(err, r.reach(req, rec.Offset+1))
		}
	}
	// The last offsets are usually markers, which only this passes.
	if end := polled.End; end != nil && r.active[end.TopicPartition] != nil {
		err = cmp.Or(err, r.reach(r.active[end.TopicPartition], end.Offset))
	}
	for _, req := range r.active {
		req.send()
	}
	return err
}

func (r *Restorer) reach(req *restore, position int64) error {
	if permille := 1000 * (position - req.from) / (req.to - req.from); permille != req.permille.Load() {
		req.permille.Store(min(permille, 1000))
	}
	if position < req.to {
		return nil
	}
	req.send()
	close(req.read)
	return r.stop(req)
}

func (r *Restorer) stop(req *restore) error {
	delete(r.active, req.tp)
	return r.source.Unfollow(req.tp)
}

func (req *restore) send() {
	if len(req.unsent) > 0 {
		select {
		case req.read <- req.unsent:
		case <-req.ctx.Done():
		}
		req.unsent = nil
	}
}
