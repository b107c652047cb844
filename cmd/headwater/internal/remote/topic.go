package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
)

// ErrNoTopic is wrapped by errors about a topic that is not there.
var ErrNoTopic = letters.ErrNoTopic

// Denied reports whether an ACL hides a topic. Kafka then does not say if it exists.
func Denied(err error) bool { return errors.Is(err, kerr.TopicAuthorizationFailed) }

// Spans are ranges of offsets in a topic, by partition.
type Spans map[int32]inspect.Span

// Partitions returns their numbers in order.
func (s Spans) Partitions() []int32 { return slices.Sorted(maps.Keys(s)) }

// Offsets counts the offsets in all spans.
func (s Spans) Offsets() (n int64) {
	for _, span := range s {
		n += max(0, span.End-span.Start)
	}
	return n
}

// Only narrows the spans to some partitions. None stands for all.
func (s Spans) Only(partitions []int32) (Spans, error) {
	if len(partitions) == 0 {
		return s, nil
	}
	only := Spans{}
	for _, p := range partitions {
		span, ok := s[p]
		if !ok {
			return nil, fmt.Errorf("there is no partition %d: the topic has 0 to %d", p, len(s)-1)
		}
		only[p] = span
	}
	return only, nil
}

// Spans returns all that a topic holds, up to its high watermarks.
func (c *Cluster) Spans(ctx context.Context, topic string) (spans Spans, err error) {
	err = c.Within(ctx, func(ctx context.Context) error {
		topics, err := c.Admin.ListTopics(ctx, c.Full(topic))
		if err != nil {
			return fmt.Errorf("describe topic %s: %w", c.Full(topic), err)
		}
		if !topics.Has(c.Full(topic)) {
			return fmt.Errorf("topic %s %w", c.Full(topic), ErrNoTopic)
		}
		spans, err = inspect.Spans(ctx, c.Admin, c.Full(topic))
		return err
	})
	return spans, err
}

// StableSpans end before the first open transaction, so reading them does not wait.
func (c *Cluster) StableSpans(ctx context.Context, topic string) (Spans, error) {
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	stable, err := c.Admin.ListCommittedOffsets(ctx, c.Full(topic))
	if err = cmp.Or(err, stable.Error()); err != nil {
		return nil, fmt.Errorf("list the stable offsets of %s: %w", c.Full(topic), err)
	}
	for p, span := range spans {
		span.End = max(span.Start, min(span.End, stable[c.Full(topic)][p].Offset))
		spans[p] = span
	}
	return spans, nil
}

// TopicConfig is a topic's configuration. It is empty where an ACL hides it.
type TopicConfig map[string]string

// Number returns a numeric entry, or else fallback.
func (t TopicConfig) Number(name string, fallback int64) int64 {
	if n, err := strconv.ParseInt(t[name], 10, 64); err == nil {
		return n
	}
	return fallback
}

// MaxBytes is the size of the largest batch that the topic takes.
func (t TopicConfig) MaxBytes() int {
	const kafkasDefault = 1_048_588
	return int(t.Number("max.message.bytes", kafkasDefault))
}

// Compacted reports whether the topic's records need a key.
func (t TopicConfig) Compacted() bool { return strings.Contains(t["cleanup.policy"], "compact") }

// TopicConfig describes a topic.
func (c *Cluster) TopicConfig(ctx context.Context, topic string) (TopicConfig, error) {
	config := TopicConfig{}
	described, err := c.Admin.DescribeTopicConfigs(ctx, c.Full(topic))
	for _, resource := range described {
		err = cmp.Or(err, resource.Err)
		for _, entry := range resource.Configs {
			config[entry.Key] = entry.MaybeValue()
		}
	}
	if err != nil && !Denied(err) {
		return nil, fmt.Errorf("describe the configuration of %s: %w", c.Full(topic), err)
	}
	return config, nil
}

// Topics names the topics that have the prefix, in order.
func (c *Cluster) Topics(ctx context.Context) (names []string, _ error) {
	err := c.Within(ctx, func(ctx context.Context) error {
		listed, err := c.Admin.ListTopics(ctx)
		for _, full := range listed.Names() {
			if name, ours := c.Short(full); ours {
				names = append(names, name)
			}
		}
		return err
	})
	return names, err
}

// EnsureCompacted creates a compacted topic of one partition if it is missing, as durable
// as source, and refuses one from which retention would delete.
func (c *Cluster) EnsureCompacted(ctx context.Context, topic, source string) error {
	_, err := c.Spans(ctx, topic)
	if err == nil {
		config, err := c.TopicConfig(ctx, topic)
		if refusal := letters.CheckCompacted(c.Full(topic), config["cleanup.policy"]); refusal != nil {
			return refusal
		}
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
	} else if errors.Is(err, ErrNoTopic) && !c.shared.CreateTopics {
		return letters.RefuseToCreate(c.Full(topic))
	} else if errors.Is(err, ErrNoTopic) {
		if err := c.createCompacted(ctx, topic, source); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("create topic %s: %w", c.Full(topic), err)
		}
	}
	_, err = c.AwaitSpans(ctx, topic)
	return err
}

func (c *Cluster) createCompacted(ctx context.Context, topic, source string) error {
	details, err := c.Admin.ListTopics(ctx, c.Full(source))
	if err != nil {
		return err
	}
	var replication kafka.Replication
	for _, p := range details[c.Full(source)].Partitions {
		replication.AddPartition(len(p.Replicas))
	}
	described, err := c.Admin.DescribeTopicConfigs(ctx, c.Full(source))
	if err != nil && !Denied(err) {
		return err
	}
	for _, resource := range described {
		for _, entry := range resource.Configs {
			if entry.Source == kmsg.ConfigSourceDynamicTopicConfig {
				replication.AddProperty(entry.Key, entry.MaybeValue())
			}
		}
	}
	factor, config := letters.NotesSettings(int(c.shared.ReplicationFactor), replication)
	properties := map[string]*string{}
	for name, value := range config {
		properties[name] = &value
	}
	_, err = c.Admin.CreateTopic(ctx, 1, int16(factor), properties, c.Full(topic))
	return err
}

// AwaitSpans is Spans for a topic that is known to exist, although some brokers
// may not have heard of it yet.
func (c *Cluster) AwaitSpans(ctx context.Context, topic string) (spans Spans, err error) {
	err = c.Within(ctx, func(ctx context.Context) (err error) {
		for {
			if spans, err = c.Spans(ctx, topic); !errors.Is(err, ErrNoTopic) && !kerr.IsRetriable(err) {
				return err
			}
			select {
			case <-ctx.Done():
				return err
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	return spans, err
}
