package cluster

import (
	"cmp"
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

// MatchingState is [Cluster.Matching] for a listener with state, and returns declared names. The
// misfits have another partition count than its state or, while there is none, than the first topic.
func (c *Cluster) MatchingState(ctx context.Context, l *plan.Listener) (topics, misfits []string, _ error) {
	names, err := c.Matching(ctx, l)
	if err != nil || len(names) == 0 {
		return nil, nil, err
	}
	_, anchor := plan.SplitTopic(l.Anchor())
	counts, err := c.Admin.Partitions(ctx, append(slices.Clip(names), c.Prefix+anchor))
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		switch counts[name] {
		case 0:
		case cmp.Or(counts[c.Prefix+anchor], counts[names[0]]):
			topics = append(topics, l.AtHome(strings.TrimPrefix(name, c.Prefix)))
		default:
			misfits = append(misfits, name)
		}
	}
	return topics, misfits, nil
}

// DeclareAnchor follows [Set.DeclareListener] for the result of [plan.Listener.Joining].
func (s *Set) DeclareAnchor(l *plan.Listener) {
	c := s.Of(l.Home())
	anchor := c.spec(l.Home())
	for _, name := range l.Topics[1:] {
		c.spec(name).found, anchor.madeFrom = true, append(anchor.madeFrom, c.spec(name))
	}
	anchor.owned = true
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
