package franz

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
)

// Replication says how a topic is replicated.
func (a *admin) Replication(ctx context.Context, topic string) (r kafka.Replication, _ error) {
	t, err := a.describeTopic(ctx, topic)
	if err != nil {
		return r, err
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
