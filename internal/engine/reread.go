package engine

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/task/partition"
)

// rereader reads partitions a second time, for their parked keys that are moving again.
type rereader struct {
	reporter
	set *partitions
	// connect is called when a key first needs it.
	connect  func(topic string) (kafka.Reader, error)
	follower *source.Follower[started]
}

// run serves parked keys until ctx ends or the client fails for good.
func (r *rereader) run(ctx context.Context) error {
	select {
	case <-r.set.reread:
	case <-ctx.Done():
		return nil
	}
	reader, err := r.connect(r.set.all()[0].id.Topic)
	if err != nil {
		return err
	}
	r.follower = source.NewFollower[started](reader)
	err = r.follower.Run(ctx, source.Consumer{Steer: r.steer, Changed: &r.set.rereading, Interval: source.Each(time.Second), Deliver: r.deliver})
	return errors.Join(err, reader.Close())
}

func (r *rereader) steer(context.Context) error {
	for _, o := range r.set.all() {
		for _, in := range o.inputs {
			r.steerOne(in)
		}
	}
	return nil
}

// steerOne has a partition read from where its keys need it, or not at all.
func (r *rereader) steerOne(in *input) {
	in.of.mu.Lock()
	from, behind, room := in.Behind()
	of, at := started{in, in.of.Epoch()}, in.history.At(from)
	in.of.mu.Unlock()
	if !behind || !room || r.follower.Next(in.ID) != from {
		r.follower.Pause(in.ID)
	}
	if behind && room {
		r.follower.Follow(in.ID, of, at)
	}
}

func (r *rereader) deliver(ctx context.Context, batches []kafka.Batch) error {
	var read []*input
	for s, b := range r.follower.Route(batches) {
		s.of.update(func() {
			if s.of.Epoch() == s.epoch && s.of.Phase() == partition.Running {
				r.expired(s.input, b.From, min(b.First(), b.LogStart))
				s.Reread(b.Records, b.From, b.Next)
			}
		})
		read = append(read, s.input)
	}
	// As with fetching, a short wait is cheaper than a pause.
	r.set.changed.Await(ctx, patience, func() bool {
		return !someInput(read, func(in *input) bool { _, behind, room := in.Behind(); return behind && !room })
	})
	for _, in := range read {
		r.steerOne(in)
	}
	return nil
}
