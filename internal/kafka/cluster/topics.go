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
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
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
	source *spec
	// stateOf is set for a changelog, to the full name of its group.
	stateOf string
	// withDatabase is set for the changelog of a listener that has one.
	withDatabase bool
	// joined is set for a changelog, to all the topics that its state is over. partners has
	// those that a topic shares state with.
	joined, partners []*spec
	// madeFrom has the topics on this cluster whose records lead to this one's.
	madeFrom []*spec
	// durability is nil until a topic that is made from this one is found missing.
	durability *durability
	// owned is set for a topic that the service writes or declares, and exists once the cluster has shown it.
	owned, exists bool
	// step is set for the topic through which a step is fed.
	step bool
	// found is set for a topic that matched a pattern, which is never created.
	found bool
	// table is set for a topic that is read as one, and keepsRows unless those may expire.
	table, keepsRows bool
}

// refusal is a finding about the cluster that no waiting will change.
type refusal struct{ error }

func (refusal) Is(kind error) bool { return kind == kafka.ErrInvalid }

var errNotVisible = errors.New("a new topic is not visible yet")

func (c *Cluster) declare(t topology.Topic) {
	c.spec(t.Name).owned = true
	d := &c.spec(t.Name).declared
	d.Partitions = max(d.Partitions, t.Partitions)
	d.ReplicationFactor = max(d.ReplicationFactor, t.ReplicationFactor)
	maps.Copy(d.Config, t.Config)
}

// declareInputs adds the topics that a listener reads, and those that go with them.
func (c *Cluster) declareInputs(l *plan.Listener) {
	for _, name := range l.Topics {
		c.spec(name).step = c.spec(name).step || l.IsStep()
		for _, exit := range l.Exits(name) {
			// One that several topics share takes after the first, and none after itself.
			p, origin := c.spec(exit), c.spec(l.Origin(name))
			if p.madeFrom = append(p.madeFrom, origin); p.source == nil && !origin.takesAfter(p) {
				p.source = origin
			}
		}
		for _, output := range l.Outputs {
			if cluster, _ := plan.SplitTopic(output); cluster == c.spec(name).topic.Cluster {
				c.spec(output).madeFrom = append(c.spec(output).madeFrom, c.spec(name))
			}
		}
	}
	if len(l.Stores) > 0 && l.Pattern == "" {
		p := c.spec(l.Changelog())
		p.source, p.stateOf, p.withDatabase = c.spec(l.Topics[0]), c.Prefix+l.Group, l.Transactional
		for _, name := range l.Topics {
			p.joined = append(p.joined, c.spec(name))
		}
		p.madeFrom = p.joined
		for _, topic := range p.joined {
			topic.partners = append(topic.partners, p.joined...)
		}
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

func (p *spec) readOnly() bool { return !p.owned && !p.found && p.source == nil }

func (p *spec) takesAfter(other *spec) bool {
	return p == other || p.source != nil && p.source.takesAfter(other)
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
	var missing []*spec
	for _, p := range specs {
		if p.exists = counts[p.topic.Name] > 0; !p.exists {
			missing = append(missing, p)
		} else if err := c.learn(ctx, &p.topic, counts[p.topic.Name]); err != nil {
			return err
		}
	}
	for _, p := range specs {
		if err := c.checkSource(ctx, p); err != nil {
			return err
		} else if err := checkJoined(p); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return c.createMissing(ctx, missing)
	}
	return c.checkChangelogs(ctx, specs)
}

// checkJoined comes before the changelog is created, with a count that may be the wrong one.
func checkJoined(changelog *spec) error {
	existing := slices.DeleteFunc(slices.Clone(changelog.joined), func(p *spec) bool { return !p.exists })
	for _, p := range existing {
		if a, b := &existing[0].topic, &p.topic; a.Facts().Partitions != b.Facts().Partitions {
			return refusal{fmt.Errorf("group %s keeps state over topic %s with %d partitions and topic %s with %d, so a key's records would reach different owners; "+
				"give both the same count before they have records, or have a listener without state emit one of them to a topic with the other's count, and read that",
				changelog.stateOf, a.Name, a.Facts().Partitions, b.Name, b.Facts().Partitions)}
		}
	}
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
	maxBytes, _ := strconv.Atoi(config[maxMessageBytes])
	t.Learn(record.Facts{Partitions: partitions, MaxBytes: cmp.Or(maxBytes, defaultMaxBytes), Compacted: strings.Contains(config[cleanupPolicy], "compact")})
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
		if expires, err := c.expires(ctx, p); err != nil {
			return err
		} else if expires && p.stateOf != "" {
			return refusal{fmt.Errorf("changelog %s has delete in its cleanup.policy, so retention would delete the state of keys that have not changed for a while; "+
				"set cleanup.policy=compact, or both retention.ms and retention.bytes to -1", p.topic.Name)}
		} else if p.step && p.topic.Facts().Compacted {
			return refusal{fmt.Errorf("topic %s feeds a step, which needs every record of it; set cleanup.policy=delete", p.topic.Name)}
		} else if expires {
			return refusal{fmt.Errorf("table %s has a finite retention, so a replica that starts later would lack rows that the others have; "+
				"set cleanup.policy=compact, or give state.ReadTable the option state.RowsExpire()", p.topic.Name)}
		}
		if p.stateOf == "" {
			continue
		}
		facts := p.topic.Facts()
		if n := p.source.topic.Facts().Partitions; n != facts.Partitions {
			return refusal{PartitionCountChanged(&p.source.topic, &p.topic, n)}
		}
	}
	return nil
}

// expires reports whether a topic that must keep its records is known to have a finite retention.
func (c *Cluster) expires(ctx context.Context, p *spec) (bool, error) {
	if !p.keepsRows && p.stateOf == "" {
		return false, nil
	}
	config, err := c.Admin.TopicConfig(ctx, p.topic.Name)
	if errors.Is(err, kafka.ErrUnauthorized) {
		return false, refusal{fmt.Errorf("allow DescribeConfigs on topic %s, so that the service can check that retention deletes nothing from it", p.topic.Name)}
	} else if kafka.Misconfigured(err) {
		c.Config.Log.Warn("the cluster will not say whether a topic keeps its records", zap.String("topic", p.topic.Name), zap.Error(err))
	} else if err != nil {
		return false, err
	}
	limited := cmp.Or(config["retention.ms"], "604800000") != "-1" || cmp.Or(config["retention.bytes"], "-1") != "-1"
	return limited && strings.Contains(config[cleanupPolicy], "delete"), nil
}

// ErrPartitionCount is in the error of [PartitionCountChanged].
var ErrPartitionCount = errors.New("keys now go to other partitions than their state")

// PartitionCountChanged explains why state cannot follow a topic that now has
// that many partitions.
func PartitionCountChanged(source, changelog *record.Topic, partitions int32) error {
	return fmt.Errorf("topic %s has %d partitions, but its state in %s was built on %d: %w; "+
		"stop all replicas and run `headwater state repartition` for its group",
		source.Name, partitions, changelog.Name, changelog.Facts().Partitions, ErrPartitionCount)
}
