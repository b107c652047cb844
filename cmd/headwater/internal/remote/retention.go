package remote

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// CompactionSlack covers the wait for a service's next write, which closes a segment, and for the broker's cleaner.
const CompactionSlack = time.Hour

// duration is 0 for an entry that is missing or sets no limit.
func (t TopicConfig) duration(name string) time.Duration {
	if millis := t.Number(name, 0); millis > 0 && millis < math.MaxInt64/int64(time.Millisecond)/8 {
		return time.Duration(millis) * time.Millisecond
	}
	return 0
}

// CompactionLag is the longest that a record which has been replaced stays, or 0 if nothing bounds that.
func (t TopicConfig) CompactionLag() time.Duration {
	if !t.Compacted() {
		return 0
	}
	return t.duration("max.compaction.lag.ms")
}

// TombstonesLast is how long one stays after its first compaction.
func (t TopicConfig) TombstonesLast() time.Duration { return t.duration("delete.retention.ms") }

// Retention is the longest that retention leaves a record, which goes only with the last of its segment. It is 0 if nothing bounds that.
func (t TopicConfig) Retention() time.Duration {
	if kept := t.duration("retention.ms"); kept > 0 && strings.Contains(t["cleanup.policy"], "delete") {
		return kept + cmp.Or(t.duration("segment.ms"), 7*24*time.Hour)
	}
	return 0
}

// SetTopicConfig changes one entry.
func (c *Cluster) SetTopicConfig(ctx context.Context, topic, name, value string) error {
	return c.Within(ctx, func(ctx context.Context) error {
		answers, err := c.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: name, Value: &value}}, c.Full(topic))
		for _, answer := range answers {
			err = cmp.Or(err, answer.Err)
		}
		return err
	})
}
