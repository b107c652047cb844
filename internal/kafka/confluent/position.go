//go:build cgo

package confluent

import (
	"fmt"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

const (
	// firstStep is how far back the search for a record that has been read begins.
	firstStep = 16
	// recreatedPatience is how long a partition of a recreated topic may stay silent.
	recreatedPatience = 15 * time.Second
)

// position is how far a started partition has been delivered.
type position struct {
	kafka.Position
	// client is where the client is to go on. That is lower while it is not known whether records were replaced.
	client int64
	// sought is set while it fetches from there. Until then, what it delivers is dropped.
	sought bool
	// ended is set once the client has reached the end of the log.
	ended bool
	// checked is set once it has delivered a record of the log that has been read. From then on it knows
	// the epoch, and compares logs with each new leader by itself.
	checked bool
	// due, unless zero, is when the client must have delivered something.
	due time.Time
}

// begin notes a partition's new position.
func (c *consumer) begin(tp record.TopicPartition, at kafka.Position) *position {
	p := &position{Position: at, client: at.Offset}
	if known := c.topicIDs[tp.Topic]; at.TopicID != "" && known != at.TopicID {
		if c.topicIDs[tp.Topic] = at.TopicID; known != "" {
			c.recreated[tp.Topic] = true
		}
	}
	if c.recreated[tp.Topic] {
		p.due = time.Now().Add(recreatedPatience)
	}
	c.started[tp] = p
	c.size.expectBacklog()
	return p
}

// checkRecreated fails if the client does not follow a topic that was created anew. It keeps the old
// one's leader epochs for good, and ignores the new one's leaders while theirs are lower.
func (c *consumer) checkRecreated() error {
	if len(c.recreated) == 0 {
		return nil
	}
	for tp, p := range c.started {
		if p.due.IsZero() || time.Now().Before(p.due) {
			continue
		}
		p.due = time.Now().Add(recreatedPatience)
		if _, high, err := c.client.QueryWatermarkOffsets(tp.Topic, tp.Partition, 1000); err != nil || high > p.Offset {
			return fmt.Errorf("topic %s was recreated, and librdkafka does not fetch from the new one; the next start reads it from its beginning", tp.Topic)
		}
	}
	return nil
}

// seek fails while the client is still setting the partition up.
func (c *consumer) seek(tp record.TopicPartition, p *position) error {
	err := eachError(c.client.SeekPartitions(at(rdkafka.Offset(p.client), tp)))
	if p.sought = err == nil; p.sought {
		p.checked, p.ended = false, false
		c.wake()
	}
	return err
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
		epoch := c.queue.epoch(i)
		logStart, wanted := c.moveTo(p, r.TopicPartition, r.Offset, epoch)
		if !wanted {
			open = nil
			continue
		}
		if open == nil || r.Offset < p.Offset || logStart > p.Offset || epoch != open.Epoch {
			c.batches = append(c.batches, kafka.Batch{TopicPartition: r.TopicPartition, LogStart: logStart, Epoch: epoch})
			open, first = &c.batches[len(c.batches)-1], i
		}
		p.Offset, p.client, p.Epoch = r.Offset+1, r.Offset+1, max(p.Epoch, epoch)
		open.Records, open.Next = records[first:i+1:i+1], p.Offset
	}
}

// reachEnd passes the markers and aborted records at the end of a partition.
func (c *consumer) reachEnd(tp record.TopicPartition, end int64) {
	p := c.started[tp]
	if p == nil || !p.sought {
		return
	}
	// The client can take a refusal for the end of an empty log.
	if end > 0 {
		p.due = time.Time{}
	}
	if end < p.Offset && p.knowsLog() {
		// If the log was truncated, its next record will say so.
		p.ended = true
	} else if logStart, wanted := c.follows(p, tp, end); wanted {
		if p.ended = true; end != p.Offset {
			p.Offset, p.client = end, end
			c.batches = append(c.batches, kafka.Batch{TopicPartition: tp, Next: end, LogStart: logStart})
		}
	}
}

// knowsLog reports whether a record's epoch tells if it was in the log that has been read.
func (p *position) knowsLog() bool { return p.TopicID != "" && p.Epoch != 0 }

// moveTo reports whether the client's record at offset is wanted.
//
// A later leader may have replaced records below the position, and a seek can only have the client ask
// at the cost of a round trip. So where the first record after a seek is a later leader's, the client
// is sent back in growing steps until it finds an earlier one's. From there on, the epochs tell.
func (c *consumer) moveTo(p *position, tp record.TopicPartition, offset int64, epoch record.LeaderEpoch) (logStart int64, wanted bool) {
	if p == nil || !p.sought {
		return -1, false
	}
	p.due = time.Time{}
	later := epoch > p.Epoch
	if !p.knowsLog() || offset >= p.Offset && (!later || p.checked) {
		p.checked = true
		return c.follows(p, tp, offset)
	}
	low, high, _ := c.client.GetWatermarkOffsets(tp.Topic, tp.Partition)
	if from := min(p.client, offset); later && !p.checked && from > max(low, 0) {
		p.client, p.sought = max(low, 0, from-max(firstStep, 4*(p.Offset-from))), false
		return -1, false
	} else if p.checked = true; later {
		return min(low, offset), true
	}
	// It has been read. If the client has gone to the log's start, the broker's log is too short, or a
	// reset meant for an earlier position came late.
	if near := min(p.Offset, high-firstStep); offset < p.client && offset < near {
		p.client, p.sought = near, false
	} else {
		p.client = offset + 1
	}
	return -1, false
}

// follows reports whether offset can come next, going by the log's ends alone. After a gap it also
// looks up the log's start, which alone tells retention from markers and compaction.
func (c *consumer) follows(p *position, tp record.TopicPartition, offset int64) (logStart int64, wanted bool) {
	if offset == p.Offset {
		return -1, true
	}
	low, high, _ := c.client.GetWatermarkOffsets(tp.Topic, tp.Partition)
	if offset < p.Offset && high >= p.Offset {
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
