package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Member is one consumer of a group.
type Member struct {
	ID       string
	ClientID string
	// Partitions holds the sorted partitions it owns, by topic.
	Partitions map[string][]int32
}

// Members returns the members of a classic or KIP-848 group, sorted by client
// id. A classic group shows no partitions while it rebalances.
func Members(ctx context.Context, client *kgo.Client, group string) ([]Member, error) {
	members, err := classicMembers(ctx, kadm.NewClient(client), group)
	if err == nil && len(members) == 0 {
		members, err = consumerMembers(ctx, client, group)
	}
	if err != nil {
		return nil, fmt.Errorf("describe group %s: %w", group, err)
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.ID, b.ID))
	})
	return members, nil
}

func classicMembers(ctx context.Context, admin *kadm.Client, group string) ([]Member, error) {
	groups, err := admin.DescribeGroups(ctx, group)
	if err = cmp.Or(err, groups[group].Err); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	var members []Member
	for _, m := range groups[group].Members {
		member := Member{ID: m.MemberID, ClientID: m.ClientID, Partitions: map[string][]int32{}}
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assigned.Topics {
				member.Partitions[t.Topic] = slices.Sorted(slices.Values(t.Partitions))
			}
		}
		members = append(members, member)
	}
	return members, nil
}

// consumerMembers sends the request itself: the embedded broker answers with
// topic ids only, which kadm drops.
func consumerMembers(ctx context.Context, client *kgo.Client, group string) ([]Member, error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	response, err := request.RequestWith(ctx, client)
	if err != nil || len(response.Groups) == 0 || len(response.Groups[0].Members) == 0 {
		// The coordinator has just answered, so an error means a broker before Kafka 4.
		return nil, ctx.Err()
	}
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	if err != nil {
		return nil, err
	}
	names := map[kadm.TopicID]string{}
	for name, topic := range topics {
		names[topic.ID] = name
	}
	var members []Member
	for _, m := range response.Groups[0].Members {
		member := Member{ID: m.MemberID, ClientID: m.ClientID, Partitions: map[string][]int32{}}
		for _, t := range m.Assignment.TopicPartitions {
			member.Partitions[cmp.Or(t.Topic, names[t.TopicID])] = slices.Sorted(slices.Values(t.Partitions))
		}
		members = append(members, member)
	}
	return members, nil
}

// Balanced reports whether there are n members that between them own all of
// the topic's partitions, in shares that differ by at most one.
func Balanced(members []Member, n int, topic string, partitions int) bool {
	if len(members) != n {
		return false
	}
	if n == 0 {
		return true
	}
	owned := 0
	for _, m := range members {
		share := len(m.Partitions[topic])
		if share < partitions/n || share > (partitions+n-1)/n {
			return false
		}
		owned += share
	}
	return owned == partitions
}

// Commits returns the group's commits on a topic, by partition. A partition
// without a commit is absent.
func Commits(ctx context.Context, admin *kadm.Client, group, topic string) (map[int32]kadm.Offset, error) {
	fetched, err := admin.FetchOffsets(ctx, group)
	if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetch the commits of %s: %w", group, err)
	}
	commits := map[int32]kadm.Offset{}
	for partition, commit := range fetched[topic] {
		if commit.At >= 0 {
			commits[partition] = commit.Offset
		}
	}
	return commits, nil
}

// Lag returns, for every partition of a topic, the distance from the group's
// commit (or the start, without one) to the high watermark.
func Lag(ctx context.Context, admin *kadm.Client, group, topic string) (map[int32]int64, error) {
	commits, err := Commits(ctx, admin, group, topic)
	if err != nil {
		return nil, err
	}
	spans, err := Spans(ctx, admin, topic)
	if err != nil {
		return nil, err
	}
	lag := make(map[int32]int64, len(spans))
	for partition, span := range spans {
		lag[partition] = max(0, span.End-max(span.Start, commits[partition].At))
	}
	return lag, nil
}
