package describe

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// resource is spelt as Strimzi does.
type resource struct{ Type, Name, Pattern string }

func literal(kind, name string) resource { return resource{kind, name, "literal"} }

func prefixed(kind, prefix string) resource {
	if prefix == "" {
		return literal(kind, "*")
	}
	return resource{kind, prefix, "prefix"}
}

// acl allows operations on a resource.
type acl struct {
	resource
	Operations []string
}

// grants collects the operations on each resource of a cluster.
type grants struct {
	cluster.Settings
	operations map[resource][]string
}

func (g grants) allow(r resource, operations ...string) {
	g.operations[r] = append(g.operations[r], operations...)
}

func (g grants) topic(declared string) resource {
	_, name := plan.SplitTopic(declared)
	return literal("topic", g.Prefix+name)
}

// allowPreparing grants what start-up does with every topic.
func (g grants) allowPreparing(topic resource, readOnly bool) {
	if g.allow(topic, "Describe", "DescribeConfigs"); g.CreateTopics && (!readOnly || !g.AwaitInputs) {
		g.allow(topic, "Create")
	}
}

func (g grants) allowListener(l *plan.Listener) {
	if l.Broadcast {
		g.allow(prefixed("group", g.Prefix+l.Group), "Read", "Delete")
	} else {
		g.allow(literal("group", g.Prefix+l.Group), "Read")
	}
	if l.Shared {
		g.allow(literal("group", g.Prefix+l.Group), "AlterConfigs")
	}
	// The ids of a derived listener start with its parent's group too.
	if l.ExactlyOnce && l.Parent == "" {
		g.allow(prefixed("transactionalId", g.Prefix+l.Group+"-"), "Write")
	}
	for _, topic := range l.Topics {
		g.allow(g.topic(topic), "Read")
		for _, exit := range l.Exits(topic) {
			g.allow(g.topic(exit), "Write")
		}
	}
	if len(l.Stores) > 0 {
		g.allow(g.topic(l.Changelog()), "Read", "Write")
	}
	if l.Pattern != "" {
		g.allowPattern(l)
	}
}

// allowPattern goes by the pattern's literal start, which its dead-letter topics share.
func (g grants) allowPattern(l *plan.Listener) {
	_, pattern := plan.SplitTopic(l.Pattern)
	start, _ := regexp.MustCompile(pattern).LiteralPrefix()
	topics := prefixed("topic", g.Prefix+start)
	g.allowPreparing(topics, l.Broadcast)
	if g.allow(topics, "Read"); !l.Broadcast {
		g.allow(topics, "Write")
	}
	if len(l.Stores) > 0 {
		for _, topic := range append(l.Exits(l.Anchor()), l.Anchor(), l.Changelog()) {
			g.allowPreparing(g.topic(topic), false)
			g.allow(g.topic(topic), "Read", "Write")
		}
	}
}

func (u *usage) acls(s cluster.Settings, console Console, topics []cluster.Requirement) (all []acl) {
	g := grants{s, map[resource][]string{}}
	for _, topic := range u.tables {
		g.allow(g.topic(topic), "Read")
		g.allow(literal("group", g.Prefix+topology.TableGroup), "Describe")
	}
	for _, t := range topics {
		g.allowPreparing(literal("topic", t.Name), t.ReadOnly)
	}
	for _, topic := range u.written {
		g.allow(g.topic(topic), "Write")
	}
	for _, l := range u.listeners {
		g.allowListener(l)
		g.allowConsole(console, l)
	}
	for r, operations := range g.operations {
		slices.Sort(operations)
		all = append(all, acl{r, slices.Compact(operations)})
	}
	slices.SortFunc(all, func(a, b acl) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pattern, b.Pattern))
	})
	return all
}
