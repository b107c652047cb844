package client

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
)

// Config is what all clients of one cluster share.
type Config struct {
	Brokers []string
	// Properties are librdkafka's. They win over the defaults here.
	Properties map[string]string
	// Tokens is nil unless the user supplies OAuth tokens.
	Tokens func(context.Context) (Token, error)
	Log    *zap.Logger
	// timeouts, if it has room, hears that a request has timed out.
	timeouts chan struct{}
}

var commonDefaults = kafka.ConfigMap{
	"enable.metrics.push":      false,
	"allow.auto.create.topics": false,
	"socket.keepalive.enable":  true,
	"socket.nagle.disable":     true,
	"reconnect.backoff.max.ms": 1000,
	"retry.backoff.ms":         20,
	// Bounds how long a new partition goes unnoticed; five minutes otherwise.
	"topic.metadata.refresh.interval.ms": 30_000,
}

// properties layers the defaults, the user's choices and what must hold.
func (c Config) properties(defaults, required kafka.ConfigMap) kafka.ConfigMap {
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

// Number returns a numeric property that the user has set, or else fallback.
func (c Config) Number(property string, fallback int) int {
	if n, err := strconv.Atoi(c.Properties[property]); err == nil {
		return n
	}
	return fallback
}

var reserved = func() map[string]string {
	reasons := map[string]string{}
	for reason, names := range map[string]string{
		"it would commit records that are not finished":            "enable.auto.commit auto.commit.enable enable.auto.offset.store",
		"it could skip records":                                    "auto.offset.reset",
		"it would expose aborted records and unstable commits":     "isolation.level",
		"restoring state and committing past markers depend on it": "enable.partition.eof",
		"emits could be lost, repeated or reordered": "enable.idempotence acks request.required.acks retries message.send.max.retries " +
			"message.timeout.ms delivery.timeout.ms delivery.report.only.error queuing.strategy",
		"keys must land on the partitions that Java clients choose": "partitioner",
		"each replica needs its own, which Headwater generates":     "transactional.id",
		"the limit is taken from each topic's max.message.bytes":    "message.max.bytes",
		"use listener.Group":            "group.id",
		"use KAFKA_BROKERS":             "bootstrap.servers metadata.broker.list",
		"use KAFKA_GROUP_PROTOCOL":      "group.protocol",
		"use KAFKA_SESSION_TIMEOUT":     "session.timeout.ms",
		"use KAFKA_TRANSACTION_TIMEOUT": "transaction.timeout.ms",
	} {
		for name := range strings.FieldsSeq(names) {
			reasons[name] = reason
		}
	}
	return reasons
}()

// CheckProperty returns why a user may not set the property to that value.
func CheckProperty(name, value string) error {
	if reason, ok := reserved[strings.TrimPrefix(name, "topic.")]; ok {
		return errors.New(name + " cannot be set: " + reason)
	}
	// librdkafka checks properties only on the way to a new client. The other two
	// contradict each other, so that none is ever made; only complaints about a
	// single property put its name in double quotes.
	admin, err := kafka.NewAdminClient(&kafka.ConfigMap{name: value, "enable.idempotence": true, "acks": 0})
	if err == nil {
		admin.Close()
	} else if strings.Contains(err.Error(), `"`+name+`"`) {
		return err
	}
	return nil
}
