//go:build cgo

package confluent

import (
	"context"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

func (c *coordinators) describe(ctx context.Context, group string) (rdkafka.ConsumerGroupDescription, error) {
	return ask(ctx, c, func(ctx context.Context, client *rdkafka.AdminClient) (found rdkafka.ConsumerGroupDescription, _ error) {
		result, err := client.DescribeConsumerGroups(ctx, []string{group}, unlimited)
		for _, g := range result.ConsumerGroupDescriptions {
			if !hasCode(g.Error, rdkafka.ErrNoError, rdkafka.ErrGroupIDNotFound) {
				return found, g.Error
			}
			found = g
		}
		return found, err
	})
}

func (c *coordinators) members(ctx context.Context, group string) ([]rdkafka.MemberDescription, error) {
	found, err := c.describe(ctx, group)
	return found.Members, err
}

// Rebalancing goes by what the state is not, since the client has no names for those of KIP-848.
func (c *coordinators) Rebalancing(ctx context.Context, group string) (bool, error) {
	found, err := c.describe(ctx, group)
	return len(found.Members) > 0 && found.State != rdkafka.ConsumerGroupStateStable, err
}

// Owners returns the client id of each partition's owner. It may be empty while
// the group rebalances.
func (c *coordinators) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	members, err := c.members(ctx, group)
	owners := map[record.TopicPartition]string{}
	for _, m := range members {
		for _, tp := range m.Assignment.TopicPartitions {
			owners[partitionOf(tp)] = m.ClientID
		}
	}
	return owners, err
}

// Members returns the client ids of a group's members.
func (c *coordinators) Members(ctx context.Context, group string) (ids []string, _ error) {
	members, err := c.members(ctx, group)
	for _, m := range members {
		ids = append(ids, m.ClientID)
	}
	return ids, err
}

// Commits returns the offsets that the group has committed for those partitions.
func (c *coordinators) Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	commits, err := c.Committed(ctx, group, partitions)
	return kafka.Offsets(commits), err
}

// Committed returns the group's commits with their metadata.
func (c *coordinators) Committed(ctx context.Context, group string, partitions []record.TopicPartition) ([]record.Commit, error) {
	return ask(ctx, c, func(ctx context.Context, client *rdkafka.AdminClient) (commits []record.Commit, _ error) {
		result, err := client.ListConsumerGroupOffsets(ctx, []rdkafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: at(0, partitions...)}}, unlimited)
		if hasCode(err, rdkafka.ErrGroupIDNotFound) {
			return kafka.NoCommits(partitions), nil
		}
		for _, g := range result.ConsumerGroupsTopicPartitions {
			for _, tp := range g.Partitions {
				if tp.Error == nil {
					commits = append(commits, commitOf(tp))
				}
			}
		}
		return commits, err
	})
}

// Commit stores positions from outside the group.
func (c *coordinators) Commit(ctx context.Context, group string, commits []record.Commit) error {
	_, err := ask(ctx, c, func(ctx context.Context, client *rdkafka.AdminClient) (none struct{}, _ error) {
		result, err := client.AlterConsumerGroupOffsets(ctx, []rdkafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: offsetsOf(commits)}}, unlimited)
		if err != nil {
			return none, err
		}
		return none, eachError(result.ConsumerGroupsTopicPartitions[0].Partitions, nil)
	})
	return err
}

// DeleteGroup removes an empty group with its commits.
func (c *coordinators) DeleteGroup(ctx context.Context, group string) error {
	_, err := ask(ctx, c, func(ctx context.Context, client *rdkafka.AdminClient) (none struct{}, _ error) {
		result, err := client.DeleteConsumerGroups(ctx, []string{group}, unlimited)
		if err == nil && !hasCode(result.ConsumerGroupResults[0].Error, rdkafka.ErrNoError) {
			return none, result.ConsumerGroupResults[0].Error
		}
		return none, err
	})
	return err
}
