package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/state/changelog"
)

// The topic properties that the framework sets.
const (
	cleanupPolicy    = "cleanup.policy"
	maxMessageBytes  = "max.message.bytes"
	retentionBytes   = "retention.bytes"
	retentionMillis  = "retention.ms"
	segmentBytes     = "segment.bytes"
	minCompactionLag = "min.compaction.lag.ms"
	maxCompactionLag = "max.compaction.lag.ms"
)

// history is how far state can be taken back to a database that has lost writes.
const history = 6 * time.Hour

// Requirement is a topic that a service needs, as the service would create it.
type Requirement struct {
	// Name has the prefix.
	Name       string
	Partitions int
	// ReplicationFactor is 0 for the broker's default.
	ReplicationFactor int
	Config            map[string]string
	// StateOf is set for a changelog, to the topic whose partition count it must have.
	StateOf string
	// ReadOnly is set if the service neither writes nor declares the topic, which is then another's.
	ReadOnly bool
}

// Requirements lists by name what the topics and listeners of one cluster need. It asks no broker.
func Requirements(s Settings, topics []topology.Topic, listeners []*plan.Listener, tables []string) (all []Requirement) {
	c := &Cluster{Settings: s, specs: map[string]*spec{}}
	for _, t := range topics {
		c.declare(t)
	}
	for _, l := range listeners {
		c.declareInputs(l)
	}
	for _, name := range tables {
		c.spec(name).table = true
	}
	for _, name := range slices.Sorted(maps.Keys(c.specs)) {
		all = append(all, c.requirement(c.specs[name]))
	}
	return all
}

func (c *Cluster) requirement(p *spec) Requirement {
	replication := c.replication(p)
	r := Requirement{
		Name: p.topic.Name, Partitions: cmp.Or(p.declared.Partitions, c.Partitions), Config: replication.Config(),
		ReplicationFactor: replication.Factor, ReadOnly: p.readOnly(),
	}
	for _, partner := range p.partners {
		if partner.exists {
			r.Partitions = cmp.Or(p.declared.Partitions, int(partner.topic.Facts().Partitions))
			break
		}
		r.Partitions = cmp.Or(p.declared.Partitions, partner.declared.Partitions, r.Partitions)
	}
	if p.source != nil {
		partitions, maxBytes := c.limits(p.source)
		r.Partitions = cmp.Or(p.declared.Partitions, partitions)
		r.Config[cleanupPolicy] = "delete"
		r.Config[maxMessageBytes] = strconv.Itoa(min(maxBytes+deadLetterRoom, math.MaxInt32))
		if p.stateOf != "" {
			r.Partitions, r.StateOf, r.Config[cleanupPolicy] = partitions, p.source.topic.Name, "compact"
			// The open segment is never compacted, and every restore reads it.
			r.Config[segmentBytes] = strconv.Itoa(64 << 20)
			r.Config[maxCompactionLag] = strconv.FormatInt(changelog.CompactWithin.Milliseconds(), 10)
			if p.withDatabase {
				r.Config[minCompactionLag] = strconv.FormatInt(history.Milliseconds(), 10)
			}
		} else {
			maps.Copy(r.Config, retention(p))
		}
	}
	if p.step {
		// It takes whatever its sources do, and keeps that for a step which has stopped.
		largest := defaultMaxBytes
		for _, origin := range p.origins() {
			if origin.exists {
				largest = max(largest, origin.topic.Facts().MaxBytes)
			}
		}
		maps.Copy(r.Config, retention(p))
		r.Config[cleanupPolicy], r.Config[maxMessageBytes] = "delete", strconv.Itoa(min(largest+deadLetterRoom, math.MaxInt32))
	}
	if p.table {
		r.Config[cleanupPolicy] = "compact"
	}
	maps.Copy(r.Config, p.declared.Config)
	return r
}

// limits are those that a topic has, or else would be created with.
func (c *Cluster) limits(p *spec) (partitions, maxBytes int) {
	if p.exists {
		return int(p.topic.Facts().Partitions), p.topic.Facts().MaxBytes
	}
	r := c.requirement(p)
	maxBytes, _ = strconv.Atoi(r.Config[maxMessageBytes])
	return r.Partitions, cmp.Or(maxBytes, defaultMaxBytes)
}

// Details words all but the name, for whoever is to create the topic.
func (r Requirement) Details() string {
	if r.ReadOnly {
		return "only read"
	}
	words := []string{fmt.Sprint("partitions=", r.Partitions)}
	if r.StateOf != "" {
		words[0] += " (must be as many as " + r.StateOf + " has)"
	}
	if r.ReplicationFactor > 0 {
		words = append(words, fmt.Sprint("replication-factor=", r.ReplicationFactor))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Config)) {
		words = append(words, name+"="+r.Config[name])
	}
	return strings.Join(words, " ")
}
