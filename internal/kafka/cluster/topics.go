package cluster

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
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

const (
	// defaultMaxBytes is Kafka's own, assumed where the cluster will not say.
	defaultMaxBytes = 1_048_588
	// deadLetterRoom is what a dead letter's headers may add to its record.
	deadLetterRoom = 64 << 10
)

// spec says how to create a topic if it is missing.
type spec struct {
	topic    record.Topic
	declared topology.Topic
	// source is set for a retry topic, a dead-letter topic or a changelog, which take after it.
	source    *spec
	changelog bool
	// found is set for a topic that matched a pattern, which is never created.
	found bool
}

// refusal is a finding about the cluster that no waiting will change.
type refusal struct{ error }

func (refusal) Is(kind error) bool { return kind == kafka.ErrInvalid }

var errNotVisible = errors.New("a new topic is not visible yet")

func (c *Cluster) declare(t topology.Topic) {
	d := &c.spec(t.Name).declared
	d.Partitions = max(d.Partitions, t.Partitions)
	d.ReplicationFactor = max(d.ReplicationFactor, t.ReplicationFactor)
	maps.Copy(d.Config, t.Config)
}

// declareInputs adds the topics that a listener reads, and those that go with them.
func (c *Cluster) declareInputs(l *plan.Listener) {
	for _, name := range l.Topics {
		c.spec(name)
		for _, exit := range l.Exits(name) {
			c.spec(exit).source = c.spec(l.Origin(name))
		}
	}
	if len(l.Stores) > 0 {
		p := c.spec(l.Changelog())
		p.source, p.changelog = c.spec(l.Topics[0]), true
	}
}

func (c *Cluster) spec(name string) *spec {
	if c.specs[name] == nil {
		c.specs[name] = c.newSpec(name)
	}
	return c.specs[name]
}

func (c *Cluster) newSpec(name string) *spec {
	cluster, topic := plan.SplitTopic(name)
	return &spec{topic: record.Topic{Name: c.Prefix + topic, Cluster: cluster}, declared: topology.Topic{Config: map[string]string{}}}
}

func (p *spec) depth() int {
	if p.source == nil {
		return 0
	}
	return 1 + p.source.depth()
}

func (c *Cluster) ensure(ctx context.Context, specs []*spec) error {
	// A source comes before the topics that take after it.
	slices.SortFunc(specs, func(a, b *spec) int {
		return cmp.Or(a.depth()-b.depth(), cmp.Compare(a.topic.Name, b.topic.Name))
	})
	names := make([]string, len(specs))
	for i, p := range specs {
		names[i] = p.topic.Name
	}
	counts, err := c.Admin.Partitions(ctx, names)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(names, func(name string) bool { return counts[name] > 0 })
	if len(missing) > 0 && !c.CreateTopics {
		return refusal{fmt.Errorf("topics %v do not exist, and KAFKA_CREATE_TOPICS is false", missing)}
	}
	var pending error
	for _, p := range specs {
		switch {
		case counts[p.topic.Name] > 0:
			err = c.learn(ctx, &p.topic, counts[p.topic.Name])
		case p.found:
			return refusal{fmt.Errorf("topic %s has been deleted", p.topic.Name)}
		case p.source == nil || counts[p.source.topic.Name] > 0:
			// Read it back next time: another replica may have been first.
			err, pending = c.create(ctx, p), errNotVisible
		}
		if err != nil {
			return err
		}
	}
	if pending != nil {
		return pending
	}
	return c.checkChangelogs(ctx, specs)
}

func (c *Cluster) create(ctx context.Context, p *spec) error {
	partitions, config := cmp.Or(p.declared.Partitions, c.Partitions), map[string]string{}
	replicas := p.declared.ReplicationFactor
	if p.source != nil {
		source := p.source.topic.Facts()
		replicas = cmp.Or(replicas, p.source.declared.ReplicationFactor)
		partitions = cmp.Or(p.declared.Partitions, int(source.Partitions))
		config["cleanup.policy"] = "delete"
		config["max.message.bytes"] = strconv.Itoa(min(source.MaxBytes+deadLetterRoom, 1<<31-1))
	}
	if p.changelog {
		partitions = int(p.source.topic.Facts().Partitions)
		config["cleanup.policy"] = "compact"
		// The open segment is never compacted, and every restore reads it.
		config["segment.bytes"] = strconv.Itoa(64 << 20)
	}
	maps.Copy(config, p.declared.Config)
	if err := c.Admin.Create(ctx, p.topic.Name, partitions, cmp.Or(replicas, c.ReplicationFactor, -1), config); err != nil {
		return err
	}
	c.Config.Log.Info("created topic", zap.String("topic", p.topic.Name), zap.Int("partitions", partitions))
	return nil
}

// Relearn reads a topic's limits again.
func (c *Cluster) Relearn(ctx context.Context, t *record.Topic) error {
	return c.learn(ctx, t, t.Facts().Partitions)
}

func (c *Cluster) learn(ctx context.Context, t *record.Topic, partitions int32) error {
	config, err := c.Admin.TopicConfig(ctx, t.Name)
	if errors.Is(err, kafka.ErrUnauthorized) {
		c.Config.Log.Warn("assuming Kafka's default record size limit", zap.String("topic", t.Name), zap.Error(err))
	} else if err != nil {
		return err
	}
	maxBytes, _ := strconv.Atoi(config["max.message.bytes"])
	t.Learn(record.Facts{Partitions: partitions, MaxBytes: cmp.Or(maxBytes, defaultMaxBytes), Compacted: strings.Contains(config["cleanup.policy"], "compact")})
	return nil
}

// TombstonesLast is how long compaction keeps a topic's, or Kafka's default if the client may not ask.
func (c *Cluster) TombstonesLast(ctx context.Context, topic string) (time.Duration, error) {
	config, err := c.Admin.TopicConfig(ctx, topic)
	if errors.Is(err, kafka.ErrUnauthorized) {
		err = nil
	}
	millis, _ := strconv.ParseInt(cmp.Or(config["delete.retention.ms"], "86400000"), 10, 64)
	return time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, err
}

func (c *Cluster) checkChangelogs(ctx context.Context, specs []*spec) error {
	for _, p := range specs {
		if !p.changelog {
			continue
		}
		facts := p.topic.Facts()
		if n := p.source.topic.Facts().Partitions; n != facts.Partitions {
			return refusal{PartitionCountChanged(&p.source.topic, &p.topic, n)}
		}
		config, _ := c.Admin.TopicConfig(ctx, p.topic.Name)
		limited := cmp.Or(config["retention.ms"], "604800000") != "-1" || cmp.Or(config["retention.bytes"], "-1") != "-1"
		if policy := config["cleanup.policy"]; strings.Contains(policy, "delete") && limited {
			return refusal{fmt.Errorf("changelog %s has cleanup.policy=%s, so retention would delete the state of keys that have not changed for a while; "+
				"set cleanup.policy=compact, or both retention.ms and retention.bytes to -1", p.topic.Name, policy)}
		} else if !facts.Compacted {
			c.Config.Log.Warn("the changelog is not known to be compacted: retention would delete state; set cleanup.policy=compact",
				zap.String("topic", p.topic.Name))
		}
	}
	return nil
}

// ErrPartitionCount is in the error of [PartitionCountChanged].
var ErrPartitionCount = errors.New("keys now go to other partitions than their state")

// PartitionCountChanged explains why state cannot follow a topic that now has
// that many partitions.
func PartitionCountChanged(source, changelog *record.Topic, partitions int32) error {
	return fmt.Errorf("topic %s has %d partitions, but its state in %s was built on %d: %w; "+
		"copy the records to a topic with the new count and read that under a new listener.Group",
		source.Name, partitions, changelog.Name, changelog.Facts().Partitions, ErrPartitionCount)
}
