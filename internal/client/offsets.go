package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// Bounds are a partition's first offset and its high watermark.
type Bounds struct{ Low, High int64 }

// Bounds asks the leaders. High counts records of open transactions too.
// Partitions without an answer are left out, and the error says why.
func (a *Admin) Bounds(ctx context.Context, partitions []record.TopicPartition) (map[record.TopicPartition]Bounds, error) {
	lows, lowErr := a.offsets(ctx, partitions, kafka.EarliestOffsetSpec)
	if len(lows) == 0 {
		return nil, lowErr
	}
	highs, highErr := a.offsets(ctx, partitions, kafka.LatestOffsetSpec)
	bounds := map[record.TopicPartition]Bounds{}
	for tp, high := range highs {
		if low, ok := lows[tp]; ok {
			bounds[tp] = Bounds{low, high}
		}
	}
	return bounds, errors.Join(lowErr, highErr)
}

// OffsetsAt returns each partition's first offset with a timestamp of t or later.
// A partition that has none is left out.
func (a *Admin) OffsetsAt(ctx context.Context, partitions []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error) {
	return a.offsets(ctx, partitions, kafka.NewOffsetSpecForTimestamp(max(0, t.UnixMilli())))
}

func (a *Admin) offsets(ctx context.Context, partitions []record.TopicPartition, spec kafka.OffsetSpec) (map[record.TopicPartition]int64, error) {
	specs := map[kafka.TopicPartition]kafka.OffsetSpec{}
	for _, tp := range at(0, partitions...) {
		specs[tp] = spec
	}
	offsets := map[record.TopicPartition]int64{}
	return offsets, a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.ListOffsets(ctx, specs,
			kafka.SetAdminIsolationLevel(kafka.IsolationLevelReadUncommitted), kafka.SetAdminRequestTimeout(requestTimeout))
		for tp, info := range result.ResultInfos {
			if info.Error.Code() != kafka.ErrNoError {
				err = fmt.Errorf("listing the offsets of %s: %w", partitionOf(tp), info.Error)
			} else if info.Offset >= 0 {
				offsets[partitionOf(tp)] = int64(info.Offset)
			}
		}
		if err != nil {
			a.refreshLeaders(ctx, partitions)
		}
		return err
	})
}

// refreshLeaders is needed after a leader has moved: the client would keep asking
// the old one until its cache expires.
func (a *Admin) refreshLeaders(ctx context.Context, partitions []record.TopicPartition) {
	asked := map[string]bool{}
	for _, tp := range partitions {
		if !asked[tp.Topic] && !errors.Is(ctx.Err(), context.Canceled) {
			asked[tp.Topic] = true
			// If this fails, so does the next request, which then comes back here.
			_, _ = a.admin.GetMetadata(&tp.Topic, false, 500)
		}
	}
}
