//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// reader implements [kafka.Reader].
type reader struct {
	*consumer
	connecting sync.WaitGroup
	// failure is for the next poll to return.
	failure error
}

// newReader makes a reader. The client insists on a group, which it never joins.
func newReader(c kafka.Config, group, topic string) (*reader, error) {
	c.Properties = maps.Clone(c.Properties)
	for _, forMembers := range []string{"group.instance.id", "group.remote.assignor", "max.poll.interval.ms"} {
		delete(c.Properties, forMembers)
	}
	// A restore ends with a fetch that finds nothing, so that one must be short.
	// It holds all that it reads anyway, so it may fetch further ahead.
	ahead := rdkafka.ConfigMap{"queued.min.messages": 40_000, "queued.max.messages.kbytes": 8192, "fetch.queue.backoff.ms": 2}
	fixed := rdkafka.ConfigMap{"group.id": group, "fetch.wait.max.ms": 10}
	if c.Tailing {
		ahead, fixed = nil, rdkafka.ConfigMap{"group.id": group}
	}
	consumer, err := newConsumer(c, ahead, fixed)
	if err != nil {
		return nil, err
	}
	r := &reader{consumer: consumer}
	// The first Start would otherwise wait for the connection.
	r.connecting.Go(func() { _, _ = r.client.GetMetadata(&topic, false, 500) })
	return r, nil
}

// Start fetches a partition from offset.
func (r *reader) Start(tp record.TopicPartition, offset int64) {
	r.Resume(tp, kafka.Position{Offset: offset})
}

// Resume fetches a partition from a position.
func (r *reader) Resume(tp record.TopicPartition, from kafka.Position) {
	r.Pause(tp)
	r.begin(tp, from).sought = true
	r.failure = cmp.Or(r.failure, r.client.IncrementalAssign(at(rdkafka.Offset(from.Offset), tp)))
}

// Pause stops fetching a partition.
func (r *reader) Pause(tp record.TopicPartition) {
	if r.started[tp] != nil {
		delete(r.started, tp)
		r.failure = cmp.Or(r.failure, r.client.IncrementalUnassign(at(rdkafka.OffsetInvalid, tp)))
	}
}

// Poll keeps waking the fetchers while a partition is on its way to the end of its log.
func (r *reader) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	timeout := time.Second
	for tp, p := range r.started {
		if !p.sought {
			// One that fails is tried again.
			_ = r.seek(tp, p)
		}
		if !p.sought || !p.ended {
			timeout = retryInterval
		}
	}
	if r.failure != nil {
		return nil, classify(r.failure)
	}
	batches, _, err := r.poll(ctx, timeout, limit)
	if len(batches) == 0 && timeout == retryInterval {
		r.wake()
	}
	return batches, err
}

// Close releases the client.
func (r *reader) Close() error {
	r.connecting.Wait()
	return r.close()
}
