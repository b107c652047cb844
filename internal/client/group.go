package client

import (
	"context"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

func (a *Admin) members(ctx context.Context, group string) (members []kafka.MemberDescription, err error) {
	err = a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.DescribeConsumerGroups(ctx, []string{group}, kafka.SetAdminRequestTimeout(requestTimeout))
		for _, g := range result.ConsumerGroupDescriptions {
			members = g.Members
		}
		return err
	})
	return members, err
}

// HasMember reports whether a client with that id is in the group.
func (a *Admin) HasMember(ctx context.Context, group, clientID string) (bool, error) {
	members, err := a.members(ctx, group)
	return slices.ContainsFunc(members, func(m kafka.MemberDescription) bool { return m.ClientID == clientID }), err
}

// Owners returns the client id of each partition's owner. It may be empty while
// the group rebalances.
func (a *Admin) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	members, err := a.members(ctx, group)
	owners := map[record.TopicPartition]string{}
	for _, m := range members {
		for _, tp := range m.Assignment.TopicPartitions {
			owners[partitionOf(tp)] = m.ClientID
		}
	}
	return owners, err
}

// Commits returns the offsets that the group has committed for those partitions.
func (a *Admin) Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	offsets := map[record.TopicPartition]int64{}
	return offsets, a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.ListConsumerGroupOffsets(ctx, []kafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: at(0, partitions...)}},
			kafka.SetAdminRequestTimeout(requestTimeout))
		for _, g := range result.ConsumerGroupsTopicPartitions {
			for _, tp := range g.Partitions {
				if tp.Error == nil && tp.Offset >= 0 {
					offsets[partitionOf(tp)] = int64(tp.Offset)
				}
			}
		}
		return err
	})
}

// DeleteGroup removes an empty group with its commits.
func (a *Admin) DeleteGroup(ctx context.Context, group string) error {
	return a.request(ctx, func(ctx context.Context) error {
		result, err := a.admin.DeleteConsumerGroups(ctx, []string{group}, kafka.SetAdminRequestTimeout(requestTimeout))
		if err == nil && !hasCode(result.ConsumerGroupResults[0].Error, kafka.ErrNoError) {
			return result.ConsumerGroupResults[0].Error
		}
		return err
	})
}
