package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
)

// Config is what all connections to one cluster share.
type Config struct {
	Brokers []string
	// Properties have librdkafka's names, whichever the client. They win over its defaults.
	Properties map[string]string
	// Tokens is nil unless the user supplies OAuth tokens.
	Tokens func(context.Context) (Token, error)
	// Logins is nil where any refusal of the credentials is fatal.
	Logins *Logins
	Log    *zap.Logger
	// Tailing has a reader wait for records as long as a member does. Otherwise it expects a backlog.
	Tailing bool
	// FetchSizes may be zero, for the least. Properties win over them.
	FetchSizes FetchSizes
}

// FetchSizes limit the compressed bytes of one answer, in all and for each partition. A larger batch
// still arrives, alone.
type FetchSizes struct{ Total, Partition int }

// Fetches returns the sizes to use. A fetch is decompressed whole, so the least are small.
func (c Config) Fetches() FetchSizes {
	return cmp.Or(c.FetchSizes, FetchSizes{Total: 512 << 10, Partition: 128 << 10})
}

// Token is an OAuth bearer token.
type Token struct {
	Value      string
	Expiry     time.Time
	Principal  string
	Extensions map[string]string
}

// Number returns a numeric property that the user has set, or else fallback.
func (c Config) Number(property string, fallback int) int {
	if n, err := strconv.Atoi(c.Properties[property]); err == nil {
		return n
	}
	return fallback
}

// ClientID is the name under which brokers know this replica.
func (c Config) ClientID() string { return c.Properties["client.id"] }

// As returns the config with another client id.
func (c Config) As(clientID string) Config {
	if clientID != c.ClientID() {
		c.Properties = maps.Clone(c.Properties)
		c.Properties["client.id"] = clientID
	}
	return c
}

// ForTailing returns the config for a reader that stays at the end of its logs.
func (c Config) ForTailing() Config {
	c.Tailing = true
	return c
}

// MetadataRefresh bounds how long a new topic or partition goes unnoticed.
func (c Config) MetadataRefresh() time.Duration {
	return time.Duration(max(100, c.Number("topic.metadata.refresh.interval.ms", 30_000))) * time.Millisecond
}

// RebalanceTimeout is how long a member may take over a revoke before it loses all its partitions.
func (c Config) RebalanceTimeout() time.Duration {
	return time.Duration(c.Number("max.poll.interval.ms", 300_000)) * time.Millisecond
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
func CheckProperty(client Client, name, value string) error {
	if reason, ok := reserved[strings.TrimPrefix(name, "topic.")]; ok {
		return errors.New(name + " cannot be set: " + reason)
	}
	return client.CheckProperty(name, value)
}
