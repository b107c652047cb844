//go:build cgo

package confluent

import (
	"context"
	"fmt"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

// Identify returns the ids of the cluster and of one or more topics.
func (a *admin) Identify(ctx context.Context, topics []string) (kafka.Identity, error) {
	found := kafka.Identity{Topics: map[string]kafka.TopicIdentity{}}
	err := a.request(ctx, func(ctx context.Context) error {
		result, err := a.client.DescribeTopics(ctx, rdkafka.NewTopicCollectionOfTopicNames(topics), rdkafka.SetAdminRequestTimeout(requestTimeout))
		if err != nil {
			return err
		}
		for _, t := range result.TopicDescriptions {
			if code := t.Error.Code(); code == rdkafka.ErrNoError {
				found.Topics[t.Name] = kafka.TopicIdentity{ID: topicIDOf(t.TopicID), Partitions: int32(len(t.Partitions))}
			} else if code != rdkafka.ErrUnknownTopicOrPart {
				return fmt.Errorf("describing topic %s: %w", t.Name, t.Error)
			}
		}
		// The client has kept it from that answer, so an error means that there is none. A call
		// whose context can be cancelled might outlast the client.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		found.Cluster, _ = a.client.ClusterID(brief)
		return nil
	})
	return found, err
}

func topicIDOf(id rdkafka.UUID) string {
	if id.GetMostSignificantBits() == 0 && id.GetLeastSignificantBits() == 0 {
		return ""
	}
	return id.String()
}
