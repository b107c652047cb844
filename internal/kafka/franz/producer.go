package franz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// maxBatchBytes is the most that the library puts into one request.
const maxBatchBytes = 100 << 20

// producer implements [kafka.Producer].
type producer struct {
	client  *kgo.Client
	options kafka.ProducerOptions
	// topics maps the names of those written to to *record.Topic.
	topics sync.Map
	// alone is held while a record that is compressed hard is on its way.
	alone  chan struct{}
	broken atomic.Bool
}

// NewProducer makes an idempotent producer.
func (c Client) NewProducer(config kafka.Config, o kafka.ProducerOptions) (kafka.Producer, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	p, err := newProducer(connector, o)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func newProducer(c *connector, o kafka.ProducerOptions, more ...kgo.Opt) (_ *producer, err error) {
	p := &producer{options: o, alone: make(chan struct{}, 1)}
	compression := c.compression
	if o.CompressHard {
		compression = kgo.ZstdCompression()
	} else if compression == kgo.Lz4Compression() {
		more = append(more, kgo.WithCompressor(smallBlocks{}))
	}
	p.client, err = c.newClient(append(more,
		kgo.AlwaysRetryEOF(),
		kgo.RecordPartitioner(partitioner{}),
		kgo.ProducerBatchCompression(compression),
		kgo.ProducerBatchMaxBytesFn(p.batchLimit),
		kgo.ProducerLinger(c.linger),
		kgo.ProduceRequestTimeout(c.produceTimeout),
		kgo.MaxBufferedRecords(int(c.bufferedRecords)),
		kgo.MaxBufferedBytes(int(c.bufferedKilobytes)<<10),
		// About half a minute, for a new topic to become known to all brokers.
		kgo.UnknownTopicRetries(30),
	)...)
	return p, err
}

// batchLimit is the topic's own, because the library refuses a record that is larger
// than a batch. It asks once for each partition.
func (p *producer) batchLimit(name string) int32 {
	topic, known := p.topics.Load(name)
	if !known || p.options.CompressHard {
		return maxBatchBytes
	}
	return int32(min(topic.(*record.Topic).Facts().MaxBytes, maxBatchBytes))
}

// Send writes the records in order, and waits for them.
func (p *producer) Send(ctx context.Context, outs []*record.Out) error {
	if p.options.Timeout > 0 {
		// The records' own timeout spares the records whose outcome it does not know.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.options.Timeout)
		defer cancel()
	}
	if !p.options.CompressHard {
		return p.send(ctx, outs)
	}
	select {
	case p.alone <- struct{}{}:
		defer func() { <-p.alone }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for i := range outs {
		if err := p.send(ctx, outs[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (p *producer) send(ctx context.Context, outs []*record.Out) error {
	d, err := p.write(ctx, outs)
	for i, out := range outs {
		if d.next[i].Load() != pending {
			out.Stored = true
		}
	}
	return err
}

// write queues the records in order, and waits for them.
func (p *producer) write(ctx context.Context, outs []*record.Out) (*delivery, error) {
	d := newDelivery(len(outs))
	if err := ctx.Err(); err != nil || len(outs) == 0 {
		return d, err
	}
	stopTimer := p.queue(ctx, outs, d)
	select {
	case <-d.done:
		stopTimer()
	case <-ctx.Done():
		return d, fmt.Errorf("writing to topic %s: %w", outs[0].Topic.Name, ctx.Err())
	}
	failure := d.failure.Load()
	if failure == nil {
		return d, nil
	}
	p.recoverFrom(*failure)
	return d, classify(*failure)
}

func (p *producer) queue(ctx context.Context, outs []*record.Out, d *delivery) (stopTimer func() bool) {
	// A record whose context ends takes all those of its partition with it, whoever sent
	// them. So theirs can end only while this waits for room, or with the timeout.
	queuing, giveUp := context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { giveUp(nil) })()
	if stopTimer = func() bool { return false }; p.options.Timeout > 0 {
		// The library's own timeout runs from a record's timestamp, which may be long ago.
		stopTimer = time.AfterFunc(max(p.options.Timeout, time.Second), func() { giveUp(kgo.ErrRecordTimeout) }).Stop
	}
	records := make([]kgo.Record, len(outs))
	for i, out := range outs {
		// After one refusal nothing more is queued, to keep the order.
		if d.failure.Load() != nil {
			d.settle(len(outs) - i)
			break
		}
		if i == 0 || out.Topic != outs[i-1].Topic {
			p.topics.LoadOrStore(out.Topic.Name, out.Topic)
		}
		records[i] = recordOf(out)
		p.client.Produce(queuing, &records[i], func(r *kgo.Record, err error) {
			if errors.Is(err, context.Canceled) {
				err = cmp.Or(context.Cause(queuing), err)
			}
			d.report(i, r, err)
		})
	}
	return stopTimer
}

func recordOf(out *record.Out) kgo.Record {
	r := kgo.Record{Topic: out.Topic.Name, Partition: out.Partition, Key: out.Key, Value: out.Value, Timestamp: out.Timestamp()}
	if len(out.Headers) > 0 {
		r.Headers = make([]kgo.RecordHeader, len(out.Headers))
	}
	for i, h := range out.Headers {
		r.Headers[i] = kgo.RecordHeader{Key: h.Name, Value: h.Value}
	}
	return r
}

// recoverFrom sees to it that the next attempt does not fail on what the library remembers.
func (p *producer) recoverFrom(err error) {
	_, fromBroker := errors.AsType[*kerr.Error](err)
	switch {
	case !fromBroker:
		// The topic may have more partitions by now.
		p.client.ForceMetadataRefresh()
	case errors.Is(classify(err), kafka.ErrTooLarge):
		// The topic's limit has changed, which only a new client takes up.
		p.broken.CompareAndSwap(false, !p.options.CompressHard)
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.ClusterAuthorizationFailed), errors.Is(err, kerr.OutOfOrderSequenceNumber):
		p.broken.Store(true)
	}
}

// Broken reports whether the producer must be replaced.
func (p *producer) Broken() bool { return p.broken.Load() }

// Close drops what is still queued.
func (p *producer) Close() { p.client.Close() }
