//go:build cgo

package confluent

import (
	"errors"
	"fmt"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

func partitionOf(tp rdkafka.TopicPartition) record.TopicPartition {
	return record.TopicPartition{Topic: *tp.Topic, Partition: tp.Partition}
}

func partitionsOf(list []rdkafka.TopicPartition) []record.TopicPartition {
	partitions := make([]record.TopicPartition, len(list))
	for i, tp := range list {
		partitions[i] = partitionOf(tp)
	}
	return partitions
}

func at(offset rdkafka.Offset, partitions ...record.TopicPartition) []rdkafka.TopicPartition {
	list := make([]rdkafka.TopicPartition, len(partitions))
	for i, tp := range partitions {
		list[i] = rdkafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition, Offset: offset}
	}
	return list
}

func offsetsOf(commits []record.Commit) []rdkafka.TopicPartition {
	list := make([]rdkafka.TopicPartition, len(commits))
	for i, c := range commits {
		list[i] = rdkafka.TopicPartition{Topic: &c.Topic, Partition: c.Partition, Offset: rdkafka.Offset(c.Offset), Metadata: &c.Metadata, LeaderEpoch: new(c.Epoch.Number())}
	}
	return list
}

func commitOf(tp rdkafka.TopicPartition) record.Commit {
	commit := record.Commit{TopicPartition: partitionOf(tp), Offset: max(int64(tp.Offset), record.NoOffset), Epoch: epochOf(tp.LeaderEpoch)}
	if tp.Metadata != nil {
		commit.Metadata = *tp.Metadata
	}
	return commit
}

func epochOf(number *int32) record.LeaderEpoch {
	if number == nil {
		return 0
	}
	return record.LeaderEpochOf(*number)
}

// eachError joins the error of a call with those of its partitions.
func eachError(partitions []rdkafka.TopicPartition, err error) error {
	for _, tp := range partitions {
		if tp.Error != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", partitionOf(tp), tp.Error))
		}
	}
	return err
}
