// Package shadows lists and removes shadows.
//
// It may import remote.
package shadows

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/shadow"
)

// Shadow is what one has on a cluster. Names are without any prefix.
type Shadow struct {
	Name   string   `json:"name"`
	Topics []string `json:"topics"`
	Groups []string `json:"groups"`
	// Running counts the groups that have members.
	Running int `json:"running"`
}

// List returns them in the order of their names.
func List(ctx context.Context, c *remote.Cluster) (all []*Shadow, _ error) {
	byName := map[string]*Shadow{}
	of := func(name string) *Shadow {
		if byName[name] == nil {
			byName[name] = &Shadow{Name: name, Topics: []string{}, Groups: []string{}}
		}
		return byName[name]
	}
	topics, err := c.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for _, local := range topics {
		name, topic := plan.CutShadow(local)
		of(name).Topics = append(of(name).Topics, topic)
	}
	groups, err := c.Admin.ListGroups(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the groups: %w", err)
	}
	for _, g := range groups.Sorted() {
		if local, ours := c.Short(g.Group); ours {
			name, group := plan.CutShadow(local)
			if of(name).Groups = append(of(name).Groups, group); g.State != "Empty" && g.State != "Dead" {
				of(name).Running++
			}
		}
	}
	delete(byName, "")
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all, nil
}

// Find returns an empty one if there is none of that name.
func Find(ctx context.Context, c *remote.Cluster, name string) (*Shadow, error) {
	all, err := List(ctx, c)
	if i := slices.IndexFunc(all, func(s *Shadow) bool { return s.Name == name }); i >= 0 {
		return all[i], err
	}
	return &Shadow{Name: name, Topics: []string{}, Groups: []string{}}, err
}

// own names the shadow's topic or group.
func (s *Shadow) own(name string) string { return plan.ShadowPrefix(s.Name) + name }

// Remove can be repeated after an interruption.
func (s *Shadow) Remove(ctx context.Context, c *remote.Cluster) error {
	if s.Running > 0 {
		return fmt.Errorf("shadow %s is running: stop all its replicas first; a killed one stays a member until its session ends", s.Name)
	}
	// The start goes first, so that what is left never passes for a whole copy.
	topics := slices.Clone(s.Topics)
	slices.SortStableFunc(topics, func(a, b string) int {
		return strings.Count(b, shadow.StartTopic) - strings.Count(a, shadow.StartTopic)
	})
	for _, topic := range topics {
		if _, err := c.Admin.DeleteTopic(ctx, c.Full(s.own(topic))); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("delete topic %s: %w", c.Full(s.own(topic)), err)
		}
	}
	for _, group := range s.Groups {
		if _, err := c.Admin.DeleteGroup(ctx, c.Full(s.own(group))); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("delete group %s: %w", c.Full(s.own(group)), err)
		}
	}
	return nil
}
