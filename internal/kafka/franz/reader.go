package franz

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// reader implements [kafka.Reader]. One goroutine for each broker fetches into a shared
// queue (fetch.go), and another finds the partitions' leaders (leaders.go).
type reader struct {
	*connector
	client *kgo.Client
	log    *logger

	// open lasts until Close, or until the reader fails for good, with the cause.
	open    context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	// filled wakes Poll, and leaderless the goroutine that finds leaders.
	filled, leaderless signal

	mu sync.Mutex
	// cursors has the partitions that are started.
	cursors map[record.TopicPartition]*cursor
	// leaders are as of the last metadata, for the topics in known.
	leaders map[record.TopicPartition]leader
	known   map[string]bool
	// fetchers are by broker.
	fetchers    map[int32]*fetcher
	queue       []kafka.Batch
	queuedBytes int

	polled []kafka.Batch
}

// cursor is where a partition is fetched next. It is replaced and never changed, so
// the answer to a fetch counts only if its cursor is still in place.
type cursor struct {
	record.TopicPartition
	// delivered is where the last batch ended. offset is lower while a new leader's log is shorter.
	offset, delivered int64
	// lastEpoch is that of the records before offset, and checked that of the last leader that had them.
	lastEpoch, checked record.LeaderEpoch
	// topicID is empty if any topic of that name will do.
	topicID string
	leader  leader
	// source is the leader, or the follower that it has named.
	source int32
}

// NewReader makes a consumer outside any group.
func (c Client) NewReader(config kafka.Config, _, topic string) (kafka.Reader, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	if !config.Tailing {
		// Restores follow one another, and each waits for the fetch in progress.
		connector.fetchWait, connector.fetchMinBytes = 10*time.Millisecond, 1
	}
	r, err := newReader(connector)
	if err != nil {
		return nil, err
	}
	r.expect(topic)
	return r, nil
}

func newReader(c *connector) (_ *reader, err error) {
	r := &reader{
		connector: c, log: newLogger(c.Log, c.logLevel), filled: newSignal(), leaderless: newSignal(),
		cursors: map[record.TopicPartition]*cursor{}, known: map[string]bool{}, fetchers: map[int32]*fetcher{},
	}
	if r.client, err = c.newClient(kgo.AlwaysRetryEOF()); err != nil {
		return nil, err
	}
	r.open, r.fail = context.WithCancelCause(context.Background())
	r.running.Go(r.followLeaders)
	return r, nil
}

// Start fetches a partition from offset.
func (r *reader) Start(tp record.TopicPartition, offset int64) {
	r.Resume(tp, kafka.Position{Offset: offset})
}

// Resume fetches a partition from a position.
func (r *reader) Resume(tp record.TopicPartition, at kafka.Position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.discard(tp)
	r.place(cursor{TopicPartition: tp, offset: at.Offset, delivered: at.Offset, lastEpoch: at.Epoch, topicID: at.TopicID}.ledBy(r.leaderOf(tp)))
}

// Pause stops fetching a partition.
func (r *reader) Pause(tp record.TopicPartition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.discard(tp)
}

// place sets a partition's cursor, and wakes whoever acts on it. It needs mu.
func (r *reader) place(c cursor) {
	r.cursors[c.TopicPartition] = &c
	if c.source == noLeader.id {
		r.leaderless.send()
		return
	}
	f := r.fetchers[c.source]
	if f == nil {
		f = &fetcher{broker: c.source, wake: newSignal()}
		if r.fetchers[c.source] = f; r.open.Err() == nil {
			r.running.Go(func() { r.fetchFrom(f) })
		}
	}
	if f.wake.send(); f.interrupt != nil {
		f.interrupt()
	}
	f.changed, f.interrupt = time.Now(), nil
}

// discard forgets a partition and what was prefetched for it. It needs mu.
func (r *reader) discard(tp record.TopicPartition) {
	if r.cursors[tp] == nil {
		return
	}
	delete(r.cursors, tp)
	freed := 0
	r.queue = slices.DeleteFunc(r.queue, func(b kafka.Batch) bool {
		if b.TopicPartition == tp {
			freed += sizeOf(b.Records)
		}
		return b.TopicPartition == tp
	})
	r.release(freed)
}

// full reports whether fetching must wait for Poll. It needs mu.
func (r *reader) full() bool {
	// Batches without records take room too.
	const batchBytes = 64
	return r.queuedBytes+len(r.queue)*batchBytes >= int(r.prefetchKilobytes)<<10
}

// release follows a removal from the queue. It needs mu.
func (r *reader) release(bytes int) {
	if r.queuedBytes -= bytes; !r.full() {
		for _, f := range r.fetchers {
			f.wake.send()
		}
	}
}

// Poll waits for batches.
func (r *reader) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	for r.open.Err() == nil {
		if batches := r.take(min(limit, kafka.MaxPollRecords)); len(batches) > 0 {
			return batches, nil
		}
		select {
		case <-r.filled:
		case <-r.open.Done():
		case <-ctx.Done():
			return nil, nil
		}
	}
	return nil, context.Cause(r.open)
}

// take moves batches from the head of the queue, and splits the one that does not fit.
func (r *reader) take(limit int) []kafka.Batch {
	clear(r.polled)
	r.polled = r.polled[:0]
	r.mu.Lock()
	defer r.mu.Unlock()
	whole, bytes := 0, 0
	for whole < len(r.queue) && limit > 0 && bytes < kafka.MaxPollBytes {
		head, n := &r.queue[whole], 0
		for ; n < len(head.Records) && n < limit && bytes < kafka.MaxPollBytes; n++ {
			bytes += head.Records[n].Size()
		}
		limit -= n
		taken := *head
		if n == len(head.Records) {
			whole++
		} else {
			taken.Records, taken.Next = head.Records[:n:n], head.Records[n-1].Offset+1
			head.Records = head.Records[n:]
		}
		r.polled = append(r.polled, taken)
	}
	if len(r.polled) > 0 {
		r.queue = slices.Delete(r.queue, 0, whole)
		r.release(bytes)
	}
	return r.polled
}

// notice logs trouble that may pass, and ends the reader if it cannot.
func (r *reader) notice(what string, err error) {
	if err = classify(err); r.Fatal(err) {
		r.fail(err)
	} else if r.open.Err() == nil {
		r.Log.Log(r.log.levelOf(kgo.LogLevelWarn, what), "kafka client notice", zap.String("while", what), zap.Error(err))
	}
}

// Close ends the fetches in progress.
func (r *reader) Close() error {
	// Under the lock, so that no fetcher starts while the others are awaited.
	r.mu.Lock()
	r.fail(kgo.ErrClientClosed)
	r.mu.Unlock()
	r.client.Close()
	r.running.Wait()
	return nil
}

func sizeOf(records []*record.Record) (bytes int) {
	for _, r := range records {
		bytes += r.Size()
	}
	return bytes
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
