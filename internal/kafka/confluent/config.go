//go:build cgo

package confluent

import (
	"maps"
	"strings"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

var commonDefaults = rdkafka.ConfigMap{
	"enable.metrics.push":      false,
	"allow.auto.create.topics": false,
	"socket.keepalive.enable":  true,
	"socket.nagle.disable":     true,
	"reconnect.backoff.max.ms": 1000,
	"retry.backoff.ms":         20,
	// Bounds how long a new partition goes unnoticed; five minutes otherwise.
	"topic.metadata.refresh.interval.ms": 30_000,
}

// propertiesOf layers the defaults, the user's choices and what must hold.
func propertiesOf(c kafka.Config, defaults, required rdkafka.ConfigMap) rdkafka.ConfigMap {
	all := maps.Clone(commonDefaults)
	maps.Copy(all, defaults)
	for name, value := range c.Properties {
		all[name] = value
	}
	for alias, name := range aliases {
		if value, ok := all[alias]; ok {
			all[name] = value
			delete(all, alias)
		}
	}
	maps.Copy(all, required)
	all["bootstrap.servers"] = strings.Join(c.Brokers, ",")
	return all
}

// aliases maps second names onto those used for our defaults. With both set,
// map order would pick the winner.
var aliases = map[string]string{
	"queue.buffering.max.ms": "linger.ms",
	"sasl.mechanism":         "sasl.mechanisms",
	"compression.codec":      "compression.type",
}

// CheckProperty returns why librdkafka cannot take a property with that value.
func (Client) CheckProperty(name, value string) error {
	// librdkafka checks properties only on the way to a new client. The other two
	// contradict each other, so that none is ever made; only complaints about a
	// single property put its name in double quotes.
	admin, err := rdkafka.NewAdminClient(&rdkafka.ConfigMap{name: value, "enable.idempotence": true, "acks": 0})
	if err == nil {
		admin.Close()
	} else if strings.Contains(err.Error(), `"`+name+`"`) || strings.HasPrefix(err.Error(), "Invalid value") {
		return err
	}
	return nil
}
