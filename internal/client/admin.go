package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// requestTimeout bounds each admin request. Callers try again.
const requestTimeout = 5 * time.Second

// Admin asks a cluster about topics and creates them. It is safe for concurrent
// use; calls after Close fail.
type Admin struct {
	// An admin client of its own would leave its events unread.
	host  *Producer
	admin *kafka.AdminClient
	// notice is the last trouble with a connection.
	notice atomic.Pointer[kafka.Error]
	// denied ends, with its cause, when the cluster refuses the credentials
	// before it has ever answered.
	denied   context.Context
	deny     context.CancelCauseFunc
	answered atomic.Bool
	// asking is held by the request to a coordinator, which lasts while open does.
	asking  chan struct{}
	open    context.Context
	closing context.CancelFunc
}

// NewAdmin makes an admin client.
func NewAdmin(c Config) (*Admin, error) {
	a := &Admin{asking: make(chan struct{}, 1)}
	a.open, a.closing = context.WithCancel(context.Background())
	a.denied, a.deny = context.WithCancelCause(context.Background())
	var err error
	if a.host, err = newProducer(c, ProducerOptions{}, a.hear); err != nil {
		return nil, err
	}
	if a.admin, err = kafka.NewAdminClientFromProducer(a.host.producer); err != nil {
		a.host.Close()
		return nil, err
	}
	return a, nil
}

func (a *Admin) hear(notice kafka.Error) (reported bool) {
	if Denied(notice) && !a.answered.Load() {
		a.deny(notice)
	} else if notice.Code() != kafka.ErrAllBrokersDown {
		a.notice.Store(&notice)
	}
	return a.denied.Err() != nil
}

// Close waits for the requests in progress and releases the client.
func (a *Admin) Close() {
	a.closing()
	a.host.Close()
}

func (a *Admin) request(ctx context.Context, do func(context.Context) error) error {
	a.host.mu.RLock()
	defer a.host.mu.RUnlock()
	if a.host.producer.IsClosed() {
		return errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(a.denied, cancel)()
	err := do(ctx)
	timedOut := errors.Is(err, context.DeadlineExceeded) || hasCode(err, kafka.ErrTimedOut)
	switch notice := a.notice.Load(); {
	case err == nil:
		a.answered.Store(true)
		a.notice.Store(nil)
	case a.denied.Err() != nil:
		return context.Cause(a.denied)
	case timedOut && notice != nil:
		// A timeout says nothing. The connection's own error is the likely cause,
		// but may be old, so it counts only as text.
		return errors.New(notice.Error())
	}
	return err
}

// Partitions counts the partitions of each topic; 0 if it does not exist.
func (a *Admin) Partitions(ctx context.Context, topics []string) (map[string]int32, error) {
	counts := map[string]int32{}
	return counts, a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(topics), kafka.SetAdminRequestTimeout(requestTimeout))
		for _, t := range result.TopicDescriptions {
			if code := t.Error.Code(); code != kafka.ErrNoError && code != kafka.ErrUnknownTopicOrPart {
				return fmt.Errorf("describing topic %s: %w", t.Name, t.Error)
			}
			counts[t.Name] = int32(len(t.Partitions))
		}
		return err
	})
}

// Limits returns a topic's facts, except for its partition count.
func (a *Admin) Limits(ctx context.Context, topic string) (facts record.Facts, err error) {
	config, err := a.config(ctx, topic)
	facts.Compacted = strings.Contains(config["cleanup.policy"].Value, "compact")
	facts.MaxBytes, _ = strconv.Atoi(config["max.message.bytes"].Value)
	return facts, err
}

func (a *Admin) config(ctx context.Context, topic string) (config map[string]kafka.ConfigEntryResult, err error) {
	err = a.request(ctx, func(ctx context.Context) error {
		results, err := a.admin.DescribeConfigs(ctx, []kafka.ConfigResource{{Type: kafka.ResourceTopic, Name: topic}}, kafka.SetAdminRequestTimeout(requestTimeout))
		if err != nil {
			return err
		}
		if results[0].Error.Code() != kafka.ErrNoError {
			return results[0].Error
		}
		config = results[0].Config
		return nil
	})
	if err != nil {
		err = fmt.Errorf("reading the configuration of topic %s: %w", topic, err)
	}
	return config, err
}

// Lineage returns a topic's id, which is empty if the broker has none, and how long
// compaction keeps its tombstones, which is Kafka's default if the client may not ask.
func (a *Admin) Lineage(ctx context.Context, topic string) (id string, tombstonesLast time.Duration, err error) {
	err = a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames([]string{topic}), kafka.SetAdminRequestTimeout(requestTimeout))
		if err != nil {
			return err
		}
		t := result.TopicDescriptions[0]
		if t.Error.Code() != kafka.ErrNoError {
			return t.Error
		}
		if t.TopicID.GetMostSignificantBits() != 0 || t.TopicID.GetLeastSignificantBits() != 0 {
			id = t.TopicID.String()
		}
		return nil
	})
	if err != nil {
		return "", 0, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	config, err := a.config(ctx, topic)
	if Denied(err) {
		err = nil
	}
	millis, _ := strconv.ParseInt(cmp.Or(config["delete.retention.ms"].Value, "86400000"), 10, 64)
	return id, time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, err
}

// Create makes a topic, unless another replica just has. A replication factor
// of -1 is the broker's default.
func (a *Admin) Create(ctx context.Context, topic string, partitions, replicationFactor int, config map[string]string) error {
	err := a.request(ctx, func(ctx context.Context) error {
		results, err := a.admin.CreateTopics(ctx, []kafka.TopicSpecification{{
			Topic: topic, NumPartitions: partitions, ReplicationFactor: replicationFactor, Config: config,
		}}, kafka.SetAdminRequestTimeout(requestTimeout), kafka.SetAdminOperationTimeout(requestTimeout))
		if err == nil && !hasCode(results[0].Error, kafka.ErrNoError, kafka.ErrTopicAlreadyExists) {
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
func (a *Admin) Topics(ctx context.Context) (names []string, err error) {
	err = a.request(ctx, func(context.Context) error {
		metadata, err := a.admin.GetMetadata(nil, true, 2000)
		if err == nil {
			names = slices.Sorted(maps.Keys(metadata.Topics))
		}
		return err
	})
	return names, err
}
