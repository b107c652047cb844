package engine

import (
	"math"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// partnerCheck notices producers that spread keys over a listener's topics in different ways.
// A key's records then reach different partitions, each with a part of its state.
type partnerCheck struct {
	reporter
	partitions int32

	mu     sync.Mutex
	topics []spread
	logged time.Time
}

// spread is what one topic's keys have shown.
type spread struct {
	// fitting has the partitioners that agree with all of them.
	fitting []kafka.Partitioner
	// keys has the first few. So many fit a partitioner by chance once in ten thousand times.
	keys   []string
	needed int
}

func newPartnerCheck(r reporter, topics int, partitions int32) *partnerCheck {
	if topics < 2 || partitions < 2 {
		return nil
	}
	c := &partnerCheck{reporter: r, partitions: partitions}
	for range topics {
		c.topics = append(c.topics, spread{fitting: slices.Clone(kafka.Partitioners), needed: int(math.Ceil(4 / math.Log10(float64(partitions))))})
	}
	return c
}

// check takes records of the topic with that index.
func (c *partnerCheck) check(topic int, records []*record.Record) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := &c.topics[topic]
	for _, r := range records {
		if len(r.Key) == 0 {
			continue
		}
		fits := func(p kafka.Partitioner) bool { return p.Of(r.Key, c.partitions) == r.Partition }
		before := len(own.fitting)
		own.fitting = slices.DeleteFunc(own.fitting, func(p kafka.Partitioner) bool { return !fits(p) })
		if before > 0 && !slices.ContainsFunc(c.topics, func(s spread) bool { return len(s.fitting) > 0 }) {
			c.log.Warn("the keys follow no known partitioner, so it cannot be checked that they have the same partition in all of the listener's topics")
		}
		if len(own.keys) < own.needed && !slices.Contains(own.keys, string(r.Key)) {
			own.keys = append(own.keys, string(r.Key))
		}
		for i, other := range c.topics {
			if i != topic && len(other.keys) == other.needed && len(other.fitting) > 0 && !slices.ContainsFunc(other.fitting, fits) {
				c.misplaced(r, other.fitting[0])
				break
			}
		}
	}
}

func (c *partnerCheck) misplaced(r *record.Record, others kafka.Partitioner) {
	if c.metrics.Misplaced.Inc(); time.Since(c.logged) >= time.Minute {
		c.logged = time.Now()
		c.log.Error("a key is on another partition than in the listener's other topics, so its records do not share state; give all producers the same partitioner",
			zap.String("topic", r.Topic), zap.Int32("partition", r.Partition), zap.Int64("offset", r.Offset),
			zap.Int32("partition_in_other_topic", others.Of(r.Key, c.partitions)), zap.String("partitioner_of_other_topic", others.Name))
	}
}
