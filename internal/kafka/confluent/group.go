//go:build cgo

package confluent

import (
	"context"
	"errors"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// unlimited is the longest timeout that the client takes.
var unlimited = rdkafka.SetAdminRequestTimeout(time.Hour)

var errNoCoordinator = errors.New("the group's coordinator does not answer")

// askCoordinator makes a request that must not time out inside the client: if the
// coordinator comes back in the second after that, the client aborts the process
// (librdkafka #4605). So one request at a time waits an outage out, on a goroutine
// that Close ends, and only its caller gives up.
func askCoordinator[T any](ctx context.Context, a *admin, ask func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case a.asking <- struct{}{}:
	case <-ctx.Done():
		return none, errNoCoordinator
	}
	var result T
	done := make(chan error, 1)
	go func() {
		a.host.mu.RLock()
		defer a.host.mu.RUnlock()
		err := errClosed
		if !a.host.client.IsClosed() {
			result, err = ask(a.open)
		}
		<-a.asking
		done <- err
	}()
	select {
	case err := <-done:
		return result, classify(err)
	case <-ctx.Done():
		return none, errNoCoordinator
	}
}

func (a *admin) members(ctx context.Context, group string) (members []rdkafka.MemberDescription, err error) {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (rdkafka.DescribeConsumerGroupsResult, error) {
		return a.client.DescribeConsumerGroups(ctx, []string{group}, unlimited)
	})
	for _, g := range result.ConsumerGroupDescriptions {
		members = g.Members
	}
	return members, err
}

// Owners returns the client id of each partition's owner. It may be empty while
// the group rebalances.
func (a *admin) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	members, err := a.members(ctx, group)
	owners := map[record.TopicPartition]string{}
	for _, m := range members {
		for _, tp := range m.Assignment.TopicPartitions {
			owners[partitionOf(tp)] = m.ClientID
		}
	}
	return owners, err
}

// Members returns the client ids of a group's members.
func (a *admin) Members(ctx context.Context, group string) (ids []string, _ error) {
	members, err := a.members(ctx, group)
	for _, m := range members {
		ids = append(ids, m.ClientID)
	}
	return ids, err
}

// Commits returns the offsets that the group has committed for those partitions.
func (a *admin) Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	commits, err := a.Committed(ctx, group, partitions)
	return kafka.Offsets(commits), err
}

// Committed returns the group's commits with their metadata.
func (a *admin) Committed(ctx context.Context, group string, partitions []record.TopicPartition) (commits []record.Commit, _ error) {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (rdkafka.ListConsumerGroupOffsetsResult, error) {
		return a.client.ListConsumerGroupOffsets(ctx, []rdkafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: at(0, partitions...)}}, unlimited)
	})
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
}

// Commit stores positions from outside the group.
func (a *admin) Commit(ctx context.Context, group string, commits []record.Commit) error {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (rdkafka.AlterConsumerGroupOffsetsResult, error) {
		return a.client.AlterConsumerGroupOffsets(ctx, []rdkafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: offsetsOf(commits)}}, unlimited)
	})
	if err != nil {
		return err
	}
	return classify(eachError(result.ConsumerGroupsTopicPartitions[0].Partitions, nil))
}

// DeleteGroup removes an empty group with its commits.
func (a *admin) DeleteGroup(ctx context.Context, group string) error {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (rdkafka.DeleteConsumerGroupsResult, error) {
		return a.client.DeleteConsumerGroups(ctx, []string{group}, unlimited)
	})
	if err == nil && !hasCode(result.ConsumerGroupResults[0].Error, rdkafka.ErrNoError) {
		return classify(result.ConsumerGroupResults[0].Error)
	}
	return err
}
