//go:build cgo

package confluent

import (
	"context"
	"errors"
	"fmt"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Bounds asks the leaders. High counts records of open transactions too.
// Partitions without an answer are left out, and the error says why.
func (a *admin) Bounds(ctx context.Context, partitions []record.TopicPartition) (map[record.TopicPartition]kafka.Bounds, error) {
	lows, lowErr := a.offsets(ctx, partitions, rdkafka.EarliestOffsetSpec)
	if len(lows) == 0 {
		return nil, lowErr
	}
	highs, highErr := a.offsets(ctx, partitions, rdkafka.LatestOffsetSpec)
	bounds := map[record.TopicPartition]kafka.Bounds{}
	for tp, high := range highs {
		if low, ok := lows[tp]; ok {
			bounds[tp] = kafka.Bounds{Low: low.Offset, High: high.Offset, Epoch: high.Epoch}
		}
	}
	return bounds, errors.Join(lowErr, highErr)
}

// OffsetsAt returns each partition's first offset with a timestamp of t or later.
// A partition that has none is left out.
func (a *admin) OffsetsAt(ctx context.Context, partitions []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error) {
	found, err := a.offsets(ctx, partitions, rdkafka.NewOffsetSpecForTimestamp(max(0, t.UnixMilli())))
	offsets := map[record.TopicPartition]int64{}
	for tp, at := range found {
		offsets[tp] = at.Offset
	}
	return offsets, err
}

func (a *admin) offsets(ctx context.Context, partitions []record.TopicPartition, spec rdkafka.OffsetSpec) (map[record.TopicPartition]kafka.Position, error) {
	specs := map[rdkafka.TopicPartition]rdkafka.OffsetSpec{}
	for _, tp := range at(0, partitions...) {
		specs[tp] = spec
	}
	offsets := map[record.TopicPartition]kafka.Position{}
	return offsets, a.request(ctx, func(ctx context.Context) error {
		result, err := a.client.ListOffsets(ctx, specs,
			rdkafka.SetAdminIsolationLevel(rdkafka.IsolationLevelReadUncommitted), rdkafka.SetAdminRequestTimeout(requestTimeout))
		for tp, info := range result.ResultInfos {
			if info.Error.Code() != rdkafka.ErrNoError {
				err = fmt.Errorf("listing the offsets of %s: %w", partitionOf(tp), info.Error)
			} else if info.Offset >= 0 {
				offsets[partitionOf(tp)] = kafka.Position{Offset: int64(info.Offset), Epoch: epochOf(info.LeaderEpoch)}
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
func (a *admin) refreshLeaders(ctx context.Context, partitions []record.TopicPartition) {
	asked := map[string]bool{}
	for _, tp := range partitions {
		if !asked[tp.Topic] && !errors.Is(ctx.Err(), context.Canceled) {
			asked[tp.Topic] = true
			// If this fails, so does the next request, which then comes back here.
			_, _ = a.client.GetMetadata(&tp.Topic, false, 500)
		}
	}
}
