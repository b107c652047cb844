package franz

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
)

// Replication says how a topic is replicated.
func (a *admin) Replication(ctx context.Context, topic string) (r kafka.Replication, _ error) {
	response, err := ask(ctx, a, metadataOf(topic).RequestWith)
	var t kmsg.MetadataResponseTopic
	if err == nil {
		t, err = only(response.Topics)
	}
	if err == nil {
		err = classify(kerr.ErrorForCode(t.ErrorCode))
	}
	if err != nil {
		return r, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	for _, p := range t.Partitions {
		r.AddPartition(len(p.Replicas))
	}
	entries, err := a.configEntries(ctx, topic)
	for _, entry := range entries {
		if entry.Source == kmsg.ConfigSourceDynamicTopicConfig && entry.Value != nil {
			r.AddProperty(entry.Name, *entry.Value)
		}
	}
	return r, err
}
