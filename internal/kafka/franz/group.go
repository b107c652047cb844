package franz

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/record"
)

// owners maps partitions to client ids.
type owners map[record.TopicPartition]string

func (o owners) add(clientID, topic string, partitions []int32) {
	for _, p := range partitions {
		o[record.TopicPartition{Topic: topic, Partition: p}] = clientID
	}
}

// Owners returns the client id of each partition's owner. Each group protocol has its
// own request, which does not know the other's groups.
func (a *admin) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	found, err := a.classicOwners(ctx, group)
	if len(found) > 0 || err != nil {
		return found, err
	}
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	// The broker has just answered, so an error means that it has no such group or request.
	if response, err := ask(ctx, a, request.RequestWith); err == nil {
		for _, g := range response.Groups {
			for _, m := range g.Members {
				for _, t := range m.Assignment.TopicPartitions {
					found.add(m.ClientID, t.Topic, t.Partitions)
				}
			}
		}
	}
	return found, nil
}

func (a *admin) classicOwners(ctx context.Context, group string) (owners, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{group}
	response, err := ask(ctx, a, request.RequestWith)
	if err != nil {
		return nil, err
	}
	found := owners{}
	for _, g := range response.Groups {
		if err := kerr.ErrorForCode(g.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, classify(err)
		}
		for _, m := range g.Members {
			// A member has no assignment while the group rebalances.
			var assignment kmsg.ConsumerMemberAssignment
			if assignment.ReadFrom(m.MemberAssignment) == nil {
				for _, t := range assignment.Topics {
					found.add(m.ClientID, t.Topic, t.Partitions)
				}
			}
		}
	}
	return found, nil
}

// Commits returns the offsets that the group has committed for those partitions.
func (a *admin) Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	offsets := map[record.TopicPartition]int64{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	response, err := ask(ctx, a, offsetFetch(group, partitions).RequestWith)
	if err != nil {
		return nil, err
	}
	commits, err := commitsIn(response)
	if errors.Is(err, kerr.GroupIDNotFound) {
		err = nil
	}
	for _, c := range commits {
		if c.Offset != record.NoOffset {
			offsets[c.TopicPartition] = c.Offset
		}
	}
	return offsets, err
}

// DeleteGroup removes an empty group with its commits.
func (a *admin) DeleteGroup(ctx context.Context, group string) error {
	request := kmsg.NewPtrDeleteGroupsRequest()
	request.Groups = []string{group}
	response, err := ask(ctx, a, request.RequestWith)
	if err != nil {
		return err
	}
	deleted, err := only(response.Groups)
	if err != nil {
		return err
	}
	return classify(kerr.ErrorForCode(deleted.ErrorCode))
}
