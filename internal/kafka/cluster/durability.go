package cluster

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/kafka"
)

// leastRetention is how long retry and dead-letter topics keep a record at the least.
const leastRetention = 30 * 24 * time.Hour

// unlimited is the value of a retention property that deletes nothing.
const unlimited = "-1"

// durability is how well an existing topic keeps its records.
type durability struct {
	replication kafka.Replication
	// config is empty if an ACL hides it.
	config map[string]string
}

// origins returns the topics whose records p is made from: those of its listeners and, through
// any that are yet to be created, theirs.
func (p *spec) origins() (all []*spec) {
	seen := map[*spec]bool{p: true}
	for next := p.madeFrom; len(next) > 0; next = next[1:] {
		if origin := next[0]; !seen[origin] {
			if seen[origin], all = true, append(all, origin); !origin.exists {
				next = append(next[:len(next):len(next)], origin.madeFrom...)
			}
		}
	}
	return all
}

// learnOrigins asks for what the requirement of a missing topic depends on.
func (c *Cluster) learnOrigins(ctx context.Context, p *spec) error {
	for _, origin := range p.origins() {
		if !origin.exists || origin.durability != nil {
			continue
		}
		replication, err := c.Admin.Replication(ctx, origin.topic.Name)
		var config map[string]string
		if err == nil {
			config, err = c.Admin.TopicConfig(ctx, origin.topic.Name)
		}
		if err != nil && !errors.Is(err, kafka.ErrUnauthorized) {
			return err
		}
		origin.durability = &durability{replication, config}
	}
	return nil
}

// replication is no less than that of any origin, unless the service declares p's own.
func (c *Cluster) replication(p *spec) kafka.Replication {
	r := kafka.Replication{Factor: c.ReplicationFactor}
	for _, origin := range p.origins() {
		if origin.durability != nil {
			r = r.AtLeast(origin.durability.replication)
			continue
		}
		declared := kafka.Replication{Factor: origin.declared.ReplicationFactor}
		for name, value := range origin.declared.Config {
			declared.AddProperty(name, value)
		}
		r = r.AtLeast(declared)
	}
	if p.declared.ReplicationFactor > 0 {
		r.Factor = p.declared.ReplicationFactor
	}
	return r
}

// retention returns the properties with which a retry or dead-letter topic keeps a record for
// [leastRetention], or as long as one of its sources does.
func retention(p *spec) map[string]string {
	millis, forever := leastRetention.Milliseconds(), false
	config := map[string]string{retentionBytes: unlimited}
	for _, source := range p.madeFrom {
		has := source.declared.Config
		if source.durability != nil {
			has = source.durability.config
		}
		own, _ := strconv.ParseInt(has[retentionMillis], 10, 64)
		policy := has[cleanupPolicy]
		millis, forever = max(millis, own), forever || own < 0 || policy != "" && !strings.Contains(policy, "delete")
	}
	if config[retentionMillis] = strconv.FormatInt(millis, 10); forever {
		config[retentionMillis] = unlimited
	}
	return config
}
