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

// maxExpansion is how many times the size of a partition's fetch is decompressed of it. The rest is
// fetched again, which costs little where records compress that well.
const maxExpansion = 32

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
		if cursors, wait := r.nextFetch(f, cancel); slices.ContainsFunc(cursors, (*cursor).unchecked) {
			r.checkEpochs(r.open, f.broker, slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.unchecked() }))
		} else if len(cursors) > 0 {
			// The broker fills its answer in order, so the partitions take turns to be first.
			first := round % len(cursors)
			r.fetch(ctx, f, slices.Concat(cursors[first:], cursors[:first]), wait, decoder)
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

func (r *reader) fetch(ctx context.Context, f *fetcher, cursors []*cursor, wait time.Duration, d *decoder) {
	response, err := r.fetchRequest(cursors, wait).RequestWith(ctx, r.client.Broker(int(f.broker)))
	if ctx.Err() != nil {
		return
	} else if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		r.notice("fetching", fmt.Errorf("broker %d: %w", f.broker, err))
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
				if len(t.Partitions[i].RecordBatches) > 0 {
					r.awaitRoom(f)
				}
				r.accept(c, &t.Partitions[i], d)
			}
		}
	}
}

// awaitRoom keeps the rest of an answer compressed while the queue is full.
func (r *reader) awaitRoom(f *fetcher) {
	for r.open.Err() == nil {
		r.mu.Lock()
		full := r.full()
		if r.mu.Unlock(); !full {
			return
		}
		select {
		case <-f.wake:
		case <-r.open.Done():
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
		p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch = c.Partition, c.offset, r.fetchPartitionBytes, c.leader.epoch.Number()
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
	case len(answer.RecordBatches) > 0:
		batches, err := d.decode(&next, answer, maxExpansion*int(r.fetchPartitionBytes))
		if err != nil {
			r.notice("reading a partition", fmt.Errorf("%s at offset %d: %w", c.TopicPartition, c.offset, err))
			r.retry(c)
			return
		}
		r.advance(c, next, batches, answer.LogStartOffset)
	}
}

// reset goes on from the log's start, because the log does not hold the cursor's offset.
func (r *reader) reset(c *cursor) {
	request := listOffsets([]record.TopicPartition{c.TopicPartition}, earliest)
	request.Topics[0].Partitions[0].CurrentLeaderEpoch = c.leader.epoch.Number()
	response, err := request.RequestWith(r.open, r.client.Broker(int(c.leader.id)))
	starts, refused := offsetsIn(response)
	start, found := starts[c.TopicPartition]
	next := *c
	switch {
	case !found:
		r.notice("looking for the start of a log", cmp.Or(err, refused, error(kerr.OffsetNotAvailable)))
		r.retry(c)
		return
	case start.Offset > c.offset:
		next.lastEpoch = c.leader.epoch
	case c.topicID != "" && c.lastEpoch != 0:
		// Only a later leader can replace records, and it would have said from where.
		r.notice("fetching a partition", fmt.Errorf("%s: broker %d lacks records that have been read, below offset %d", c.TopicPartition, c.leader.id, c.offset))
		r.retry(c)
		return
	default:
		next.lastEpoch, next.checked = 0, 0
	}
	next.offset = start.Offset
	var batches []kafka.Batch
	if next.offset > c.delivered || next.lastEpoch == 0 {
		batches, next.delivered = []kafka.Batch{{TopicPartition: c.TopicPartition, Next: next.offset, Epoch: next.lastEpoch}}, record.NoOffset
	}
	r.advance(c, next, batches, next.offset)
}

// retry has the partition fetched again once its leader has been looked up.
func (r *reader) retry(c *cursor) {
	next := *c
	next.leader, next.source = noLeader, noLeader.id
	r.advance(c, next, nil, -1)
}

// advance replaces a cursor and queues the batches up to the next, unless the partition
// has been paused, started or moved meanwhile.
func (r *reader) advance(c *cursor, next cursor, batches []kafka.Batch, logStart int64) {
	bytes := 0
	for _, b := range batches {
		bytes += sizeOf(b.Records)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cursors[c.TopicPartition] != c {
		return
	}
	for _, b := range batches {
		if len(b.Records) > 0 || b.Next > next.delivered {
			b.LogStart, next.delivered = min(logStart, b.First()), b.Next
			r.queue = append(r.queue, b)
			r.filled.send()
		}
	}
	r.queuedBytes += bytes
	r.place(next)
}
