package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Matching returns the full names of the topics that the listener's pattern matches.
func (c *Cluster) Matching(ctx context.Context, l *topology.Listener) ([]string, error) {
	matches, err := l.Matcher()
	if err != nil {
		return nil, err
	}
	names, err := c.Admin.Topics(ctx)
	return slices.DeleteFunc(names, func(full string) bool {
		name, ours := strings.CutPrefix(full, c.Prefix)
		return !ours || !matches(name)
	}), err
}

// Adopt readies the dead-letter topic of a topic that [Cluster.Matching] found.
func (c *Cluster) Adopt(ctx context.Context, l *topology.Listener, full string) (*record.Topic, error) {
	name := strings.TrimPrefix(full, c.Prefix)
	source, letters := c.newPlan(name), c.newPlan(l.DeadLetters(name))
	source.found, letters.source = true, source
	letters.topic.Cluster, _ = topology.SplitTopic(l.Pattern)
	return &letters.topic, c.keepEnsuring(ctx, []*plan{source, letters})
}

// Unadopted stands for the topics that Adopt will return, for a producer that is
// made before them. It has the least room that one of them is created with.
func Unadopted(l *topology.Listener) *record.Topic {
	t := &record.Topic{}
	t.Cluster, _ = topology.SplitTopic(l.Pattern)
	t.Learn(record.Facts{MaxBytes: deadLetterRoom})
	return t
}
