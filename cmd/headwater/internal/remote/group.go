package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/task/ledger"
)

// ErrNoGroup is wrapped by errors about a group with neither members nor commits.
var ErrNoGroup = errors.New("has no members and no commits")

// Group is a consumer group at one moment.
type Group struct {
	Members []inspect.Member
	// Commits are by topic and partition. Each topic that the group reads has an entry.
	Commits map[string]map[int32]int64
	// Metadata and the leaders' Epochs go with the commits.
	Epochs   map[string]map[int32]int32
	Metadata map[string]map[int32]string
}

// Topics names the topics that the group reads, in order.
func (g Group) Topics() []string { return slices.Sorted(maps.Keys(g.Commits)) }

// Group describes a group, leaving out topics that lack the prefix.
func (c *Cluster) Group(ctx context.Context, name string) (Group, error) {
	g := Group{Commits: map[string]map[int32]int64{}, Metadata: map[string]map[int32]string{}, Epochs: map[string]map[int32]int32{}}
	note := func(full string) map[int32]int64 {
		topic, ours := c.Short(full)
		if !ours {
			return map[int32]int64{}
		}
		if g.Commits[topic] == nil {
			g.Commits[topic], g.Metadata[topic], g.Epochs[topic] = map[int32]int64{}, map[int32]string{}, map[int32]int32{}
		}
		return g.Commits[topic]
	}
	err := c.Within(ctx, func(ctx context.Context) (err error) {
		if g.Members, err = inspect.Members(ctx, c.Client, c.Full(name)); err != nil {
			return err
		}
		fetched, err := c.Admin.FetchOffsets(ctx, c.Full(name))
		if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("fetch the commits of %s: %w", c.Full(name), err)
		}
		for _, commit := range fetched.Sorted() {
			if topic, ours := c.Short(commit.Topic); ours && commit.At >= 0 {
				note(commit.Topic)[commit.Partition] = commit.At
				g.Metadata[topic][commit.Partition], g.Epochs[topic][commit.Partition] = commit.Metadata, commit.LeaderEpoch
			}
		}
		return nil
	})
	for _, m := range g.Members {
		for topic := range m.Partitions {
			note(topic)
		}
	}
	if err == nil && len(g.Members)+len(g.Commits) == 0 {
		err = fmt.Errorf("group %s %w: check its name and KAFKA_PREFIX; `headwater lag` shows all groups", c.Full(name), ErrNoGroup)
	}
	return g, err
}

// Running is the refusal to change a group that has members.
func Running(group string) error {
	return fmt.Errorf("group %s is running: stop all its replicas first; a killed one stays a member until its session ends", group)
}

// Commit sets the commits of a group that has no members.
func (c *Cluster) Commit(ctx context.Context, group string, offsets kadm.Offsets) error {
	err := c.Admin.CommitAllOffsets(ctx, c.Full(group), offsets)
	if errors.Is(err, kerr.UnknownMemberID) {
		return Running(group)
	}
	return err
}

// HasState reports whether the group's commits say that its changelog is not empty.
func (g Group) HasState() bool {
	for topic, commits := range g.Commits {
		for p, offset := range commits {
			if book, _ := ledger.Restore(offset, g.Metadata[topic][p]); book.Changelog {
				return true
			}
		}
	}
	return false
}

// Leader returns the topic by whose partitions the group shares out those of another. That is the
// same one, unless the group has state over several.
func (g Group) Leader(topic string) string {
	follows := func(topic string) bool {
		book, _ := ledger.Restore(g.Commits[topic][0], g.Metadata[topic][0])
		return book.Follows
	}
	if follows(topic) {
		for _, other := range g.Topics() {
			if !follows(other) && len(g.Commits[other]) == len(g.Commits[topic]) {
				return other
			}
		}
	}
	return topic
}

// Assigned names the topics that a group's members read now, or all of its topics if it has no member.
func (c *Cluster) Assigned(g Group) []string {
	return slices.DeleteFunc(g.Topics(), func(topic string) bool {
		return len(g.Members) > 0 && !slices.ContainsFunc(g.Members, func(m inspect.Member) bool { return len(m.Partitions[c.Full(g.Leader(topic))]) > 0 })
	})
}

// Groups names the groups that have the prefix, in order.
func (c *Cluster) Groups(ctx context.Context) (names []string, err error) {
	listed, err := c.Admin.ListGroups(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the groups: %w", err)
	}
	for _, g := range listed.Sorted() {
		if name, ours := c.Short(g.Group); ours && (g.ProtocolType == "consumer" || g.ProtocolType == "") {
			names = append(names, name)
		}
	}
	return names, nil
}

// Changelog names the topic that holds a group's state, or is "" if it has none.
// The name also comes with an error that is [Denied].
func (c *Cluster) Changelog(ctx context.Context, group string) (string, error) {
	topic := c.Naming.Changelog(group)
	_, err := c.Spans(ctx, topic)
	if errors.Is(err, ErrNoTopic) {
		return "", nil
	}
	return topic, err
}
