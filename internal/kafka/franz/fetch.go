package franz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// idleWait is how long a broker may hold a fetch, once it has had nothing for twice that long. It
// still answers as soon as it has a record.
const idleWait = time.Second

// fetcher is the goroutine of one broker.
type fetcher struct {
	broker int32
	wake   signal
	// changed is when a cursor was last placed at the broker. interrupt, unless nil, ends an idle
	// fetch, at the cost of its connection. The reader's lock guards both.
	changed   time.Time
	interrupt context.CancelFunc
}

// fetchFrom keeps one fetch open at a broker, while there is room for its answer.
func (r *reader) fetchFrom(f *fetcher) {
	decoder := newDecoder(r.checkCRCs)
	for round := 0; r.open.Err() == nil; round++ {
		ctx, cancel := context.WithCancel(r.open)
		if cursors, wait := r.nextFetch(f, cancel); len(cursors) > 0 {
			// The broker fills its answer in order, so the partitions take turns to be first.
			first := round % len(cursors)
			r.fetch(ctx, f.broker, slices.Concat(cursors[first:], cursors[:first]), wait, decoder)
		} else {
			select {
			case <-f.wake:
			case <-ctx.Done():
			}
		}
		cancel()
	}
}

// nextFetch has no cursors while the queue is full.
func (r *reader) nextFetch(f *fetcher, cancel context.CancelFunc) (cursors []*cursor, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.full() {
		return nil, 0
	}
	for _, c := range r.cursors {
		if c.source == f.broker {
			cursors = append(cursors, c)
		}
	}
	slices.SortFunc(cursors, func(a, b *cursor) int { return comparePartitions(a.TopicPartition, b.TopicPartition) })
	if r.fetchMinBytes > 1 || time.Since(f.changed) < 2*idleWait {
		return cursors, r.fetchWait
	}
	f.interrupt = cancel
	return cursors, max(r.fetchWait, idleWait)
}

func (r *reader) fetch(ctx context.Context, broker int32, cursors []*cursor, wait time.Duration, d *decoder) {
	response, err := r.fetchRequest(cursors, wait).RequestWith(ctx, r.client.Broker(int(broker)))
	if ctx.Err() != nil {
		return
	} else if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		r.notice("fetching", fmt.Errorf("broker %d: %w", broker, err))
		for _, c := range cursors {
			r.retry(c)
		}
		return
	}
	asked := make(map[record.TopicPartition]*cursor, len(cursors))
	for _, c := range cursors {
		asked[c.TopicPartition] = c
	}
	for _, t := range response.Topics {
		for i := range t.Partitions {
			if c := asked[record.TopicPartition{Topic: t.Topic, Partition: t.Partitions[i].Partition}]; c != nil {
				r.accept(c, &t.Partitions[i], d)
			}
		}
	}
}

func (r *reader) fetchRequest(cursors []*cursor, wait time.Duration) *kmsg.FetchRequest {
	const readCommitted, noSession = 1, -1
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.IsolationLevel, request.SessionEpoch, request.Rack = -1, readCommitted, noSession, r.rack
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), r.fetchMinBytes, r.fetchBytes
	for i, c := range cursors {
		if i == 0 || c.Topic != cursors[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: c.Topic})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch = c.Partition, c.offset, r.fetchPartitionBytes, c.leader.epoch
		if c.lastEpoch != c.leader.epoch && c.source == c.leader.id {
			// A later leader says whether it has all that was read from an earlier one.
			p.LastFetchedEpoch = c.lastEpoch
		}
		t := &request.Topics[len(request.Topics)-1]
		t.Partitions = append(t.Partitions, p)
	}
	return request
}

// accept acts on one partition's part of an answer.
func (r *reader) accept(c *cursor, answer *kmsg.FetchResponseTopicPartition, d *decoder) {
	next := *c
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case errors.Is(err, kerr.OffsetOutOfRange) && c.source != c.leader.id:
		// A follower may only be behind.
		r.retry(c)
	case errors.Is(err, kerr.OffsetOutOfRange):
		r.reset(c)
	case err != nil:
		if !kerr.IsRetriable(err) {
			r.notice("fetching a partition", fmt.Errorf("%s: %w", c.TopicPartition, err))
		}
		r.retry(c)
	case answer.PreferredReadReplica >= 0 && answer.PreferredReadReplica != c.source && r.rack != "":
		next.source = answer.PreferredReadReplica
		r.advance(c, next, nil, -1)
	case answer.DivergingEpoch.EndOffset >= 0:
		next.offset, next.lastEpoch = min(c.offset, answer.DivergingEpoch.EndOffset), -1
		r.advance(c, next, nil, -1)
	case len(answer.RecordBatches) > 0:
		records, err := d.decode(&next, answer)
		if err != nil {
			r.notice("reading a partition", fmt.Errorf("%s at offset %d: %w", c.TopicPartition, c.offset, err))
			r.retry(c)
			return
		}
		r.advance(c, next, records, answer.LogStartOffset)
	}
}

// reset goes on from the log's start, because the log does not hold the cursor's offset.
func (r *reader) reset(c *cursor) {
	response, err := listOffsets([]record.TopicPartition{c.TopicPartition}, earliest).RequestWith(r.open, r.client.Broker(int(c.leader.id)))
	starts, refused := offsetsIn(response)
	start, found := starts[c.TopicPartition]
	if !found {
		r.notice("looking for the start of a log", cmp.Or(err, refused, error(kerr.OffsetNotAvailable)))
		r.retry(c)
		return
	}
	next := *c
	next.offset, next.lastEpoch = start, -1
	r.advance(c, next, nil, start)
}

// retry has the partition fetched again once its leader has been looked up.
func (r *reader) retry(c *cursor) {
	next := *c
	next.leader, next.source = noLeader, noLeader.id
	r.advance(c, next, nil, -1)
}

// advance replaces a cursor and queues the records up to the next, unless the partition
// has been paused, started or moved meanwhile.
func (r *reader) advance(c *cursor, next cursor, records []*record.Record, logStart int64) {
	bytes := sizeOf(records)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cursors[c.TopicPartition] != c {
		return
	}
	r.place(next)
	if next.offset != c.offset {
		batch := kafka.Batch{TopicPartition: c.TopicPartition, Records: records, Next: next.offset}
		batch.LogStart = min(logStart, batch.First())
		r.queue, r.queuedBytes = append(r.queue, batch), r.queuedBytes+bytes
		r.filled.send()
	}
}
