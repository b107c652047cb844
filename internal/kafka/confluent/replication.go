//go:build cgo

package confluent

import (
	"context"
	"fmt"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

// Replication says how a topic is replicated.
func (a *admin) Replication(ctx context.Context, topic string) (kafka.Replication, error) {
	var r kafka.Replication
	err := a.request(ctx, func(ctx context.Context) error {
		result, err := a.client.DescribeTopics(ctx, rdkafka.NewTopicCollectionOfTopicNames([]string{topic}), rdkafka.SetAdminRequestTimeout(requestTimeout))
		for _, t := range result.TopicDescriptions {
			if t.Error.Code() != rdkafka.ErrNoError {
				return t.Error
			}
			for _, p := range t.Partitions {
				r.AddPartition(len(p.Replicas))
			}
		}
		return err
	})
	if err != nil {
		return kafka.Replication{}, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	entries, err := a.configEntries(ctx, topic)
	for name, entry := range entries {
		if entry.Source == rdkafka.ConfigSourceDynamicTopic {
			r.AddProperty(name, entry.Value)
		}
	}
	return r, err
}
