package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Matching returns the full names of the topics that the listener's pattern matches.
func (c *Cluster) Matching(ctx context.Context, l *plan.Listener) ([]string, error) {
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

// Adopt readies the topics that go with one that [Cluster.Matching] found, and returns the
// retry and dead-letter topics among them.
func (c *Cluster) Adopt(ctx context.Context, l *plan.Listener, full string) (exits []*record.Topic, _ error) {
	specs := map[string]*spec{}
	add := func(name string, source *spec) *spec {
		if specs[name] == nil {
			specs[name] = c.newSpec(name)
			specs[name].source, specs[name].found = source, source == nil
			if source != nil {
				specs[name].madeFrom = []*spec{source}
			}
			specs[name].topic.Cluster, _ = plan.SplitTopic(l.Pattern)
		}
		return specs[name]
	}
	name := strings.TrimPrefix(full, c.Prefix)
	add(name+l.Suffix, add(name, nil))
	for _, exit := range l.Exits(name + l.Suffix) {
		exits = append(exits, &add(exit, specs[l.Origin(name+l.Suffix)]).topic)
	}
	return exits, c.keepEnsuring(ctx, slices.Collect(maps.Values(specs)))
}

// Unadopted stands for the topics that Adopt will return, for a producer that is
// made before them. It has the least room that one of them is created with.
func Unadopted(l *plan.Listener) *record.Topic {
	t := &record.Topic{}
	t.Cluster, _ = plan.SplitTopic(l.Pattern)
	t.Learn(record.Facts{MaxBytes: deadLetterRoom})
	return t
}
