package franz

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// The timestamps that stand for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

// Bounds asks the leaders.
func (a *admin) Bounds(ctx context.Context, partitions []record.TopicPartition) (map[record.TopicPartition]kafka.Bounds, error) {
	lows, lowErr := a.offsets(ctx, partitions, earliest)
	if len(lows) == 0 {
		return nil, lowErr
	}
	highs, highErr := a.offsets(ctx, partitions, latest)
	bounds := map[record.TopicPartition]kafka.Bounds{}
	for tp, high := range highs {
		if low, ok := lows[tp]; ok {
			bounds[tp] = kafka.Bounds{Low: low.Offset, High: high.Offset, Epoch: high.Epoch}
		}
	}
	return bounds, errors.Join(lowErr, highErr)
}

// OffsetsAt returns each partition's first offset with a timestamp of t or later.
func (a *admin) OffsetsAt(ctx context.Context, partitions []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error) {
	found, err := a.offsets(ctx, partitions, max(0, t.UnixMilli()))
	offsets := map[record.TopicPartition]int64{}
	for tp, at := range found {
		offsets[tp] = at.Offset
	}
	return offsets, err
}

func (a *admin) offsets(ctx context.Context, partitions []record.TopicPartition, timestamp int64) (map[record.TopicPartition]kafka.Position, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	response, err := ask(ctx, a, listOffsets(partitions, timestamp).RequestWith)
	offsets, refused := offsetsIn(response)
	return offsets, errors.Join(err, refused)
}

// listOffsets counts the records of open transactions too.
func listOffsets(partitions []record.TopicPartition, timestamp int64) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	for topic, numbers := range byTopic(partitions) {
		t := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, number := range numbers {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = number, timestamp
			t.Partitions = append(t.Partitions, p)
		}
		request.Topics = append(request.Topics, t)
	}
	return request
}

func offsetsIn(response *kmsg.ListOffsetsResponse) (_ map[record.TopicPartition]kafka.Position, err error) {
	offsets := map[record.TopicPartition]kafka.Position{}
	if response == nil {
		return offsets, nil
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			tp := record.TopicPartition{Topic: t.Topic, Partition: p.Partition}
			if p.ErrorCode != 0 {
				err = fmt.Errorf("listing the offsets of %s: %w", tp, classify(kerr.ErrorForCode(p.ErrorCode)))
			} else if p.Offset >= 0 {
				offsets[tp] = kafka.Position{Offset: p.Offset, Epoch: record.LeaderEpochOf(p.LeaderEpoch)}
			}
		}
	}
	return offsets, err
}

func byTopic(partitions []record.TopicPartition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, tp := range partitions {
		topics[tp.Topic] = append(topics[tp.Topic], tp.Partition)
	}
	return topics
}
