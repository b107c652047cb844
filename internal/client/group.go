package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// unlimited is the longest timeout that the client takes.
var unlimited = kafka.SetAdminRequestTimeout(time.Hour)

var errNoCoordinator = errors.New("the group's coordinator does not answer")

// askCoordinator makes a request that must not time out inside the client: if the
// coordinator comes back in the second after that, the client aborts the process
// (librdkafka #4605). So one request at a time waits an outage out, on a goroutine
// that Close ends, and only its caller gives up.
func askCoordinator[T any](ctx context.Context, a *Admin, ask func(context.Context) (T, error)) (none T, _ error) {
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
		if !a.host.producer.IsClosed() {
			result, err = ask(a.open)
		}
		<-a.asking
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errNoCoordinator
	}
}

func (a *Admin) members(ctx context.Context, group string) (members []kafka.MemberDescription, err error) {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (kafka.DescribeConsumerGroupsResult, error) {
		return a.admin.DescribeConsumerGroups(ctx, []string{group}, unlimited)
	})
	for _, g := range result.ConsumerGroupDescriptions {
		members = g.Members
	}
	return members, err
}

// Seat is a member's partitions as the coordinator has them under KIP-848.
type Seat struct {
	// Granted is what the member has been told of, and Target what it is to end up with.
	Granted, Target []record.TopicPartition
}

// Fits reports whether a member with those partitions has none to take or give up.
func (s Seat) Fits(held []record.TopicPartition) bool {
	return within(s.Granted, held) && within(held, s.Target)
}

func within(some, all []record.TopicPartition) bool {
	return !slices.ContainsFunc(some, func(tp record.TopicPartition) bool { return !slices.Contains(all, tp) })
}

// Seats returns those of the group's members that have that client id.
func (a *Admin) Seats(ctx context.Context, group, clientID string) (seats []Seat, err error) {
	members, err := a.members(ctx, group)
	for _, m := range members {
		if m.ClientID == clientID {
			target := cmp.Or(m.TargetAssignment, &m.Assignment)
			seats = append(seats, Seat{partitionsOf(m.Assignment.TopicPartitions), partitionsOf(target.TopicPartitions)})
		}
	}
	return seats, err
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
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (kafka.ListConsumerGroupOffsetsResult, error) {
		return a.admin.ListConsumerGroupOffsets(ctx, []kafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: at(0, partitions...)}}, unlimited)
	})
	offsets := map[record.TopicPartition]int64{}
	for _, g := range result.ConsumerGroupsTopicPartitions {
		for _, tp := range g.Partitions {
			if tp.Error == nil && tp.Offset >= 0 {
				offsets[partitionOf(tp)] = int64(tp.Offset)
			}
		}
	}
	return offsets, err
}

// DeleteGroup removes an empty group with its commits.
func (a *Admin) DeleteGroup(ctx context.Context, group string) error {
	result, err := askCoordinator(ctx, a, func(ctx context.Context) (kafka.DeleteConsumerGroupsResult, error) {
		return a.admin.DeleteConsumerGroups(ctx, []string{group}, unlimited)
	})
	if err == nil && !hasCode(result.ConsumerGroupResults[0].Error, kafka.ErrNoError) {
		return result.ConsumerGroupResults[0].Error
	}
	return err
}
