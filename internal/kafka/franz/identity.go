package franz

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headwater/headwater/internal/kafka"
)

// Identify returns the ids of the cluster and of one or more topics.
func (a *admin) Identify(ctx context.Context, topics []string) (kafka.Identity, error) {
	response, err := ask(ctx, a, metadataOf(topics...).RequestWith)
	if err != nil {
		return kafka.Identity{}, err
	}
	found := kafka.Identity{Topics: map[string]kafka.TopicIdentity{}}
	if response.ClusterID != nil {
		found.Cluster = *response.ClusterID
	}
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
			continue
		} else if err != nil {
			return kafka.Identity{}, fmt.Errorf("describing topic %s: %w", *t.Topic, classify(err))
		}
		found.Topics[*t.Topic] = kafka.TopicIdentity{ID: topicIDOf(t.TopicID), Partitions: int32(len(t.Partitions))}
	}
	return found, nil
}

func topicIDOf(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawStdEncoding.EncodeToString(id[:])
}
