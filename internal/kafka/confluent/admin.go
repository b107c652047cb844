//go:build cgo

package confluent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

// requestTimeout bounds each admin request. Callers try again.
const requestTimeout = 5 * time.Second

// admin implements [kafka.Admin].
type admin struct {
	*coordinators
	host   *producer
	client *rdkafka.AdminClient
	// notice is the last trouble with a connection.
	notice atomic.Pointer[rdkafka.Error]
	// denied ends, with its cause, when the cluster refuses the credentials
	// before it has ever answered.
	denied   context.Context
	deny     context.CancelCauseFunc
	answered atomic.Bool
}

func newAdmin(c kafka.Config) (_ *admin, err error) {
	a := &admin{coordinators: newCoordinators(c)}
	a.denied, a.deny = context.WithCancelCause(context.Background())
	if a.host, a.client, err = newAdminClient(c, a.hear); err != nil {
		return nil, err
	}
	return a, nil
}

// newAdminClient has a producer as its host, since a client of its own would leave its events unread. That is not
// idempotent, since a broker gives a producer id only to those who may write.
func newAdminClient(c kafka.Config, onNotice func(rdkafka.Error) bool) (*producer, *rdkafka.AdminClient, error) {
	host, err := startProducer(c, propertiesOf(c, nil, rdkafka.ConfigMap{"enable.idempotence": false}), onNotice)
	if err != nil {
		return nil, nil, err
	}
	client, err := rdkafka.NewAdminClientFromProducer(host.client)
	if err != nil {
		host.Close()
		return nil, nil, err
	}
	return host, client, nil
}

func (a *admin) hear(notice rdkafka.Error) (reported bool) {
	if kafka.Denied(classify(notice)) && !a.answered.Load() {
		a.deny(notice)
	} else if notice.Code() != rdkafka.ErrAllBrokersDown {
		a.notice.Store(&notice)
	}
	return a.denied.Err() != nil
}

// Close waits for the requests in progress and releases the client.
func (a *admin) Close() {
	a.coordinators.Close()
	a.host.Close()
}

func (a *admin) request(ctx context.Context, do func(context.Context) error) error {
	a.host.mu.RLock()
	defer a.host.mu.RUnlock()
	if a.host.client.IsClosed() {
		return errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(a.denied, cancel)()
	err := do(ctx)
	timedOut := errors.Is(err, context.DeadlineExceeded) || hasCode(err, rdkafka.ErrTimedOut)
	switch notice := a.notice.Load(); {
	case err == nil:
		a.answered.Store(true)
		a.notice.Store(nil)
	case a.denied.Err() != nil:
		return classify(context.Cause(a.denied))
	case timedOut && notice != nil:
		// A timeout says nothing. The connection's own error is the likely cause,
		// but may be old, so it counts only as text.
		return errors.New(notice.Error())
	}
	return classify(err)
}

// Partitions counts the partitions of each topic; 0 if it does not exist.
func (a *admin) Partitions(ctx context.Context, topics []string) (map[string]int32, error) {
	counts := map[string]int32{}
	return counts, a.request(ctx, func(ctx context.Context) error {
		result, err := a.client.DescribeTopics(ctx, rdkafka.NewTopicCollectionOfTopicNames(topics), rdkafka.SetAdminRequestTimeout(requestTimeout))
		for _, t := range result.TopicDescriptions {
			if code := t.Error.Code(); code != rdkafka.ErrNoError && code != rdkafka.ErrUnknownTopicOrPart {
				return fmt.Errorf("describing topic %s: %w", t.Name, t.Error)
			}
			counts[t.Name] = int32(len(t.Partitions))
		}
		return err
	})
}

// TopicConfig returns a topic's properties, defaults included.
func (a *admin) TopicConfig(ctx context.Context, topic string) (map[string]string, error) {
	entries, err := a.configEntries(ctx, topic)
	if err != nil {
		return nil, err
	}
	config := map[string]string{}
	for name, entry := range entries {
		config[name] = entry.Value
	}
	return config, nil
}

func (a *admin) configEntries(ctx context.Context, topic string) (map[string]rdkafka.ConfigEntryResult, error) {
	var config map[string]rdkafka.ConfigEntryResult
	err := a.request(ctx, func(ctx context.Context) error {
		results, err := a.client.DescribeConfigs(ctx, []rdkafka.ConfigResource{{Type: rdkafka.ResourceTopic, Name: topic}}, rdkafka.SetAdminRequestTimeout(requestTimeout))
		if err != nil {
			return err
		}
		if results[0].Error.Code() != rdkafka.ErrNoError {
			return results[0].Error
		}
		config = results[0].Config
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the configuration of topic %s: %w", topic, err)
	}
	return config, nil
}

// TopicID is empty if the broker has none.
func (a *admin) TopicID(ctx context.Context, topic string) (id string, err error) {
	err = a.request(ctx, func(ctx context.Context) error {
		result, err := a.client.DescribeTopics(ctx, rdkafka.NewTopicCollectionOfTopicNames([]string{topic}), rdkafka.SetAdminRequestTimeout(requestTimeout))
		if err != nil {
			return err
		}
		t := result.TopicDescriptions[0]
		if t.Error.Code() != rdkafka.ErrNoError {
			return t.Error
		}
		id = topicIDOf(t.TopicID)
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("describing topic %s: %w", topic, err)
	}
	return id, nil
}

// Create makes a topic, unless another replica just has. A replication factor
// of -1 is the broker's default.
func (a *admin) Create(ctx context.Context, topic string, partitions, replicationFactor int, config map[string]string) error {
	err := a.request(ctx, func(ctx context.Context) error {
		results, err := a.client.CreateTopics(ctx, []rdkafka.TopicSpecification{{
			Topic: topic, NumPartitions: partitions, ReplicationFactor: replicationFactor, Config: config,
		}}, rdkafka.SetAdminRequestTimeout(requestTimeout), rdkafka.SetAdminOperationTimeout(requestTimeout))
		if err == nil && !hasCode(results[0].Error, rdkafka.ErrNoError, rdkafka.ErrTopicAlreadyExists) {
			return results[0].Error
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("creating topic %s: %w", topic, err)
	}
	return nil
}

// Topics lists the topics that the client may see.
func (a *admin) Topics(ctx context.Context) (names []string, err error) {
	err = a.request(ctx, func(context.Context) error {
		metadata, err := a.client.GetMetadata(nil, true, 2000)
		if err == nil {
			names = slices.Sorted(maps.Keys(metadata.Topics))
		}
		return err
	})
	return names, err
}
