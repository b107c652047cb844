package remote

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/ops/comparison"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/record"
)

// ForComparison returns the cluster as package comparison needs it.
func (c *Cluster) ForComparison() comparison.Cluster { return forComparison{forLetters{c}} }

type forComparison struct{ forLetters }

func (c forComparison) Since(ctx context.Context, topic string, bounds letters.Spans, t time.Time) (letters.Spans, error) {
	return asBounds(c.From(ctx, topic, asSpans(bounds), Position{moment: Moment{t}}))
}

func (c forComparison) Commits(ctx context.Context, name string) (comparison.Commits, error) {
	group, err := c.Group(ctx, name)
	if errors.Is(err, ErrNoGroup) {
		return nil, nil
	}
	commits := comparison.Commits{}
	for topic, offsets := range group.Commits {
		for p, offset := range offsets {
			commits[record.TopicPartition{Topic: topic, Partition: p}] = comparison.Commit{Offset: offset, Metadata: group.Metadata[topic][p]}
		}
	}
	return commits, err
}
