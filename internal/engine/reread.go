package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
)

// rereader reads partitions a second time, for their parked keys that are moving again.
type rereader struct {
	reporter
	set *partitions
	// connect is called when a key first needs it.
	connect func(topic string) (kafka.Reader, error)

	reader  kafka.Reader
	cursors map[record.TopicPartition]*cursor
}

// cursor is where a partition is being read again.
type cursor struct {
	started
	position int64
}

// run serves parked keys until ctx ends or the client fails for good.
func (r *rereader) run(ctx context.Context) (err error) {
	r.cursors = map[record.TopicPartition]*cursor{}
	for ctx.Err() == nil && err == nil {
		if r.reader == nil {
			select {
			case <-r.set.reread:
			case <-ctx.Done():
				return nil
			}
		}
		steady := r.set.rereading.next(ctx, time.Second)
		for err = r.steer(); err == nil && r.reader != nil && steady.Err() == nil; {
			err = r.poll(steady)
		}
		r.set.rereading.send()
	}
	if r.reader != nil {
		err = errors.Join(err, r.reader.Close())
	}
	return err
}

func (r *rereader) steer() (err error) {
	for _, o := range r.set.all() {
		for _, in := range o.inputs {
			if err == nil {
				err = r.steerOne(in)
			}
		}
	}
	return err
}

// steerOne has a partition read from where its keys need it, or not at all.
func (r *rereader) steerOne(in *input) (err error) {
	in.of.mu.Lock()
	from, behind, room := in.Behind()
	wanted, at := cursor{started{in, in.of.Epoch()}, from}, in.history.at(from)
	in.of.mu.Unlock()
	switch c, needed := r.cursors[in.ID], behind && room; {
	case needed && (c == nil || *c != wanted):
		if r.reader == nil {
			if r.reader, err = r.connect(in.ID.Topic); err != nil {
				return err
			}
		}
		r.cursors[in.ID] = &wanted
		r.reader.Resume(in.ID, at)
	case !needed && c != nil:
		delete(r.cursors, in.ID)
		r.reader.Pause(in.ID)
	}
	return nil
}

func (r *rereader) poll(ctx context.Context) error {
	batches, err := r.reader.Poll(ctx, kafka.MaxPollRecords)
	var read []*input
	for _, b := range batches {
		c := r.cursors[b.TopicPartition]
		if c == nil {
			continue
		}
		c.of.update(func() {
			if c.of.Epoch() == c.epoch && c.of.Phase() == partition.Running {
				r.expired(c.input, c.position, min(b.First(), b.LogStart))
				c.Reread(b.Records, c.position, b.Next)
			}
		})
		c.position, read = b.Next, append(read, c.input)
	}
	// As with fetching, a short wait is cheaper than a pause.
	r.set.changed.await(context.WithoutCancel(ctx), patience, func() bool {
		return !someInput(read, func(in *input) bool { _, behind, room := in.Behind(); return behind && !room })
	})
	for _, in := range read {
		err = cmp.Or(err, r.steerOne(in))
	}
	return err
}
