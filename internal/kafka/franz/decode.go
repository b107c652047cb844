package franz

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// decoder turns the answers of one broker into records.
type decoder struct {
	options      kgo.ProcessFetchPartitionOpts
	decompressor decompressor
	scratch      *scratch
	slab         record.Slab
}

func newDecoder(checkCRCs bool) *decoder {
	s := &scratch{}
	return &decoder{
		options:      kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, DisableCRCValidation: !checkCRCs, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{s}},
		decompressor: decompressor{Decompressor: kgo.DefaultDecompressor()},
		scratch:      s,
	}
}

// decode returns the committed records from the cursor on, in a batch for each leader epoch, and moves the cursor
// past them and past any markers and aborted records. It fails only if there is nothing before the fault.
// After maxBytes it decompresses no more.
func (d *decoder) decode(c *cursor, answer *kmsg.FetchResponseTopicPartition, maxBytes int) (batches []kafka.Batch, _ error) {
	defer d.scratch.reset()
	d.options.Offset, d.decompressor.room = c.offset, maxBytes
	fetched, next := kgo.ProcessFetchPartition(d.options, answer, &d.decompressor, nil)
	n := len(fetched.Records)
	if fetched.Err != nil && !errors.Is(fetched.Err, errEnough) {
		if n == 0 {
			return nil, fetched.Err
		}
		// The library would step over a batch that it cannot read.
		next = fetched.Records[n-1].Offset + 1
	}
	b := kafka.Batch{TopicPartition: c.TopicPartition, Records: make([]*record.Record, 0, n)}
	d.slab.Begin(n)
	defer d.slab.Begin(0)
	for i, r := range fetched.Records {
		if i > 0 && r.LeaderEpoch != fetched.Records[i-1].LeaderEpoch {
			rest := b.Records[len(b.Records):]
			batches, b.Records = append(batches, b), rest
		}
		if b.Epoch, b.Next = record.LeaderEpochOf(r.LeaderEpoch), r.Offset+1; !r.Attrs.IsControl() {
			b.Records = append(b.Records, d.record(c.TopicPartition, r))
		}
	}
	b.Next, c.offset, c.lastEpoch = next, next, max(c.lastEpoch, b.Epoch)
	return append(batches, b), nil
}

var errEnough = errors.New("enough has been decompressed")

// decompressor refuses further batches once it has no room left.
type decompressor struct {
	kgo.Decompressor
	room int
}

// Decompress is the library's hook.
func (d *decompressor) Decompress(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.room <= 0 {
		return nil, errEnough
	}
	data, err := d.Decompressor.Decompress(data, codec)
	d.room -= len(data)
	return data, err
}

// record returns a view of the answer.
func (d *decoder) record(tp record.TopicPartition, from *kgo.Record) *record.Record {
	r := d.slab.Next(len(from.Headers))
	r.TopicPartition, r.Offset, r.Key, r.Value = tp, from.Offset, from.Key, from.Value
	const none, logAppendTime = -1, 1
	if kind := from.Attrs.TimestampType(); kind != none && from.Timestamp.UnixMilli() != none {
		r.Timestamp, r.AppendTime = clock.Unwrapped(from.Timestamp), kind == logAppendTime
	}
	for i, h := range from.Headers {
		r.Headers[i] = record.Header{Name: record.Name(&d.slab, h.Key), Value: h.Value}
	}
	return r
}

// scratch lends the library the records that it decodes into, which are turned into our own at once.
type scratch struct {
	records *[]kgo.Record
	used    int
}

// spareRecords are those that no decoder is using, so an idle one keeps none.
var spareRecords = sync.Pool{New: func() any { return new([]kgo.Record) }}

// GetRecords is the library's hook.
func (s *scratch) GetRecords(n int) []kgo.Record {
	if s.records == nil {
		s.records = spareRecords.Get().(*[]kgo.Record)
	}
	if s.used += n; s.used > len(*s.records) {
		*s.records = make([]kgo.Record, s.used+s.used/2)
	}
	return (*s.records)[s.used-n : s.used : s.used]
}

// PutRecords is the library's hook. They all come back with reset.
func (*scratch) PutRecords([]kgo.Record) {}

func (s *scratch) reset() {
	if s.records != nil {
		clear((*s.records)[:s.used])
		spareRecords.Put(s.records)
	}
	*s = scratch{}
}
