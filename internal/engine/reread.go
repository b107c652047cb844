package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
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
		if err == nil {
			err = r.steerOne(o)
		}
	}
	return err
}

// steerOne has a partition read from where its keys need it, or not at all.
func (r *rereader) steerOne(o *owned) (err error) {
	o.mu.Lock()
	from, behind, room := o.Behind()
	wanted := cursor{started{o, o.Epoch()}, from}
	o.mu.Unlock()
	switch c, needed := r.cursors[o.id], behind && room; {
	case needed && (c == nil || *c != wanted):
		if r.reader == nil {
			if r.reader, err = r.connect(o.id.Topic); err != nil {
				return err
			}
		}
		r.cursors[o.id] = &wanted
		r.reader.Start(o.id, from)
	case !needed && c != nil:
		delete(r.cursors, o.id)
		r.reader.Pause(o.id)
	}
	return nil
}

func (r *rereader) poll(ctx context.Context) error {
	batches, err := r.reader.Poll(ctx, kafka.MaxPollRecords)
	var read []*owned
	for _, b := range batches {
		c := r.cursors[b.TopicPartition]
		if c == nil {
			continue
		}
		c.update(func() {
			if c.Epoch() == c.epoch && c.Phase() == partition.Running {
				r.expired(c.owned, c.position, min(b.First(), b.LogStart))
				c.Reread(b.Records, c.position, b.Next)
			}
		})
		c.position, read = b.Next, append(read, c.owned)
	}
	// As with fetching, a short wait is cheaper than a pause.
	r.set.changed.await(context.WithoutCancel(ctx), patience, func() bool {
		return !some(read, func(o *owned) bool { _, behind, room := o.Behind(); return behind && !room })
	})
	for _, o := range read {
		err = cmp.Or(err, r.steerOne(o))
	}
	return err
}
