//go:build cgo

package confluent

import (
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// position is how far a started partition has been delivered.
type position struct {
	next int64
	// sought is set while the client fetches from next. Until then, what it delivers is dropped.
	sought bool
	// ended is set once the client has reached the end of the log.
	ended bool
}

// gather sorts a poll's records into batches.
func (c *consumer) gather(records []*record.Record) {
	var p *position
	// open is the batch that ends with the record before, and first is where it begins.
	var open *kafka.Batch
	var first int
	for i, r := range records {
		if i == 0 || r.TopicPartition != records[i-1].TopicPartition {
			p, open = c.started[r.TopicPartition], nil
		}
		logStart, wanted := c.moveTo(p, r.TopicPartition, r.Offset)
		if !wanted {
			open = nil
			continue
		}
		if open == nil || r.Offset < p.next || logStart > p.next {
			c.batches = append(c.batches, kafka.Batch{TopicPartition: r.TopicPartition, LogStart: logStart})
			open, first = &c.batches[len(c.batches)-1], i
		}
		p.next = r.Offset + 1
		open.Records, open.Next = records[first:i+1:i+1], p.next
	}
}

// reachEnd passes the markers and aborted records at the end of a partition.
func (c *consumer) reachEnd(tp record.TopicPartition, end int64) {
	p := c.started[tp]
	if logStart, wanted := c.moveTo(p, tp, end); wanted {
		if p.ended = true; end != p.next {
			p.next = end
			c.batches = append(c.batches, kafka.Batch{TopicPartition: tp, Next: end, LogStart: logStart})
		}
	}
}

// moveTo reports whether what the client has at offset is wanted. After a gap it
// also looks up the log's start, which alone tells retention from markers and compaction.
func (c *consumer) moveTo(p *position, tp record.TopicPartition, offset int64) (logStart int64, wanted bool) {
	if p == nil || !p.sought {
		return -1, false
	}
	if offset == p.next {
		return -1, true
	}
	low, high, _ := c.client.GetWatermarkOffsets(tp.Topic, tp.Partition)
	if offset < p.next && high >= p.next {
		// The log is whole: a reset meant for an earlier position came late.
		c.config.Log.Warn("the client went back; seeking again", append(fieldsOf(tp), zap.Int64("offset", offset))...)
		p.sought = false
		return -1, false
	}
	// Retention may have gone on since this was fetched.
	return min(low, offset), true
}

func fieldsOf(tp record.TopicPartition) []zap.Field {
	return []zap.Field{zap.String("topic", tp.Topic), zap.Int32("partition", tp.Partition)}
}
