package console

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/comparison"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shadow"
)

// shadowsEvery is how often production looks for its shadows, which takes a list of the cluster's topics.
const shadowsEvery = 5 * time.Second

// shadowNames returns the shadows that this replica can compare: itself, or else those of its service.
func (c *Console) shadowNames(patience context.Context) []string {
	if c.Shadow != "" {
		return []string{c.Shadow}
	}
	names, _ := c.shadows.get(patience, c.polls, c.findShadows)
	return append([]string{}, names...)
}

// findShadows takes a shadow for this service's if it has members or commits in one of the service's groups.
func (c *Console) findShadows(ctx context.Context) (names []string, _ error) {
	if len(c.listeners) == 0 {
		return nil, nil
	}
	home, _ := plan.SplitTopic(c.listeners[0].Home())
	view := c.viewOf(ctx, home)
	topics, err := shadowTopics(ctx, view)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		for group := range view.Inputs {
			// An ACL that hides the group hides the shadow.
			members, _ := view.Admin.Members(ctx, view.Full(plan.ShadowPrefix(name)+group))
			if commits, _ := view.Commits(ctx, plan.ShadowPrefix(name)+group); len(members)+len(commits) > 0 {
				names = append(names, name)
				break
			}
		}
	}
	return names, ctx.Err()
}

// shadowTopics has those of each shadow, without any prefix.
func shadowTopics(ctx context.Context, view comparison.Service) (map[string][]string, error) {
	all, err := view.Admin.Topics(ctx)
	topics := map[string][]string{}
	for _, full := range all {
		local, ours := strings.CutPrefix(full, view.Prefix)
		if name, topic := plan.CutShadow(local); ours && name != "" {
			topics[name] = append(topics[name], topic)
		}
	}
	return topics, kafka.Explain(err)
}

// viewOf returns one of the service's clusters as production sees it. Its inputs lack the groups that Kafka has said nothing of.
func (c *Console) viewOf(ctx context.Context, name string) comparison.Service {
	reader, inputs := c.listeners[0], map[string][]record.TopicPartition{}
	for _, l := range c.listenersOn(name) {
		g, _ := l.group.get(ctx, c.polls, l.askGroup)
		for _, p := range g.partitions {
			reader, inputs[l.Group] = l, append(inputs[l.Group], p.TopicPartition)
		}
	}
	plain, group := shadow.Undiverted(c.Clusters.Named(name), reader.engine.GroupID())
	return comparison.Service{Service: letters.Service{Cluster: plain, Group: group}, Inputs: inputs}
}

// listenersOn leaves out those that have no commits to compare.
func (c *Console) listenersOn(cluster string) []*watched {
	return slices.DeleteFunc(slices.Clone(c.listeners), func(l *watched) bool {
		home, _ := plan.SplitTopic(l.Home())
		return home != cluster || l.Broadcast || l.Shared
	})
}
