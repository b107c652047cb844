package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/headwater/headwater/internal/record"
)

var separators = strings.NewReplacer("_", ".", "-", ".")

// Nearest returns the other name that name is most likely a misspelling of, or "". Letter case
// and the kind of separator do not count, and beyond those it allows two edits, or one in a short name.
func Nearest(name string, others []string) (nearest string) {
	plain := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	least := min(2, len(name)/3) + 1
	for _, other := range others {
		if d := levenshtein.ComputeDistance(plain(name), plain(other)); d < least && other != name {
			nearest, least = other, d
		}
	}
	return nearest
}

// strangers lists the topics with the prefix that the service does not name. It only serves
// advice, so a failure gives none.
func (c *Cluster) strangers(ctx context.Context) []string {
	names, _ := c.Admin.Topics(ctx)
	ours := map[string]bool{}
	for _, p := range c.specs {
		ours[p.topic.Name] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return ours[name] || !strings.HasPrefix(name, c.Prefix) })
}

// suggestion ends a sentence about a topic that is only read with its near match, if it has one.
func (c *Cluster) suggestion(ctx context.Context, p *spec) string {
	if !p.readOnly() {
		return ""
	}
	names := c.strangers(ctx)
	for i := range names {
		names[i] = names[i][len(c.Prefix):]
	}
	if near := Nearest(p.topic.Name[len(c.Prefix):], names); near != "" {
		return "; did you mean " + c.Prefix + near + "?"
	}
	return ""
}

// checkSource refuses a changelog whose source is missing or does not fit it, if the group has
// built its state from another topic.
func (c *Cluster) checkSource(ctx context.Context, changelog *spec) error {
	source := changelog.source
	if changelog.stateOf == "" || !changelog.exists || source.exists && source.topic.Facts().Partitions == changelog.topic.Facts().Partitions {
		return nil
	}
	// A group commits every partition that it is assigned, so the first stands for its topic.
	var firsts []record.TopicPartition
	for _, name := range c.strangers(ctx) {
		firsts = append(firsts, record.TopicPartition{Topic: name})
	}
	own := record.TopicPartition{Topic: source.topic.Name}
	if source.exists {
		firsts = append(firsts, own)
	}
	commits, _ := c.Admin.Commits(ctx, changelog.stateOf, firsts)
	if _, committed := commits[own]; committed || len(commits) == 0 {
		return nil
	}
	var read []string
	for tp := range commits {
		read = append(read, tp.Topic)
	}
	slices.Sort(read)
	return refusal{fmt.Errorf("group %s is to read topic %s, but its commits and its state in %s are for %s: correct the name; "+
		"to move on purpose, create the topic with %d partitions, or use a new listener.Group",
		changelog.stateOf, source.topic.Name, changelog.topic.Name, strings.Join(read, " and "), changelog.topic.Facts().Partitions)}
}
