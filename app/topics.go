package app

import (
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan/topology"
)

// Topic says how to create a topic that is missing at start-up. One that exists
// is left as it is.
type Topic struct {
	Name string
	// Partitions is 0 for KAFKA_PARTITIONS.
	Partitions int
	// ReplicationFactor is 0 for KAFKA_REPLICATION_FACTOR.
	ReplicationFactor int
	// Config holds Kafka's topic properties, such as retention.ms.
	Config map[string]string
}

// Topics declares topics. Those that listeners and producers name are created
// without it, with the defaults from the settings.
func Topics(topics ...Topic) fx.Option {
	options := make([]fx.Option, len(topics))
	for i, t := range topics {
		options[i] = fx.Supply(fx.Annotate(topology.Topic(t), fx.ResultTags(topology.TopicsGroup)))
		if t.Partitions < 0 || t.ReplicationFactor < 0 {
			options[i] = fx.Error(fmt.Errorf("app.Topics: topic %s: a count is negative", t.Name))
		}
	}
	return fx.Options(options...)
}
