package app

import (
	"errors"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/kafka/linked"
)

// loadConnection adds to a cluster's settings the checks that need the Kafka client.
func loadConnection(c *checker, vars environ.Vars, cluster string, k *kafkaSettings) *connection.Settings {
	conn, mistakes := connection.Load(vars, cluster)
	*c = append(*c, mistakes...)
	if _, overridden := conn.Properties["client.id"]; !overridden {
		conn.Properties["client.id"] = k.ClientID
	}
	for _, o := range conn.Overrides {
		if err := kafka.CheckProperty(linked.Client, o.Property, o.Value); err != nil {
			c.add(o.Variable, environ.Redact(err, o.Value))
		} else if k.GroupProtocol == kip848 && (o.Property == "heartbeat.interval.ms" || o.Property == "partition.assignment.strategy") {
			c.add(o.Variable, errors.New("with KAFKA_GROUP_PROTOCOL=consumer the broker sets this"))
		}
	}
	return conn
}
