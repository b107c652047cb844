package franz

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// description has the client ids of a group's members, and of each partition's owner.
type description struct {
	state   string
	members []string
	owners  map[record.TopicPartition]string
}

func (d description) add(clientID, topic string, partitions []int32) {
	for _, p := range partitions {
		d.owners[record.TopicPartition{Topic: topic, Partition: p}] = clientID
	}
}

// Owners returns the client id of each partition's owner.
func (a *admin) Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error) {
	found, err := a.describeGroup(ctx, group)
	return found.owners, err
}

// Members returns the client ids of a group's members.
func (a *admin) Members(ctx context.Context, group string) ([]string, error) {
	found, err := a.describeGroup(ctx, group)
	return found.members, err
}

// describeGroup tries both group protocols. Each has its own request, which does not know the other's groups.
func (a *admin) describeGroup(ctx context.Context, group string) (description, error) {
	found, err := a.describeClassicGroup(ctx, group)
	if len(found.owners) > 0 || err != nil {
		return found, err
	}
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	// The broker has just answered, so an error means that it has no such group or request.
	if response, err := ask(ctx, a, request.RequestWith); err == nil {
		for _, g := range response.Groups {
			if g.ErrorCode == 0 {
				found.state = g.State
			}
			for _, m := range g.Members {
				if !slices.Contains(found.members, m.ClientID) {
					found.members = append(found.members, m.ClientID)
				}
				for _, t := range m.Assignment.TopicPartitions {
					found.add(m.ClientID, t.Topic, t.Partitions)
				}
			}
		}
	}
	return found, nil
}

func (a *admin) describeClassicGroup(ctx context.Context, group string) (description, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{group}
	response, err := ask(ctx, a, request.RequestWith)
	if err != nil {
		return description{}, err
	}
	found := description{owners: map[record.TopicPartition]string{}}
	for _, g := range response.Groups {
		if err := kerr.ErrorForCode(g.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return description{}, classify(err)
		}
		found.state = g.State
		for _, m := range g.Members {
			found.members = append(found.members, m.ClientID)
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

// Rebalancing reports whether the group is between two assignments, under either protocol.
func (a *admin) Rebalancing(ctx context.Context, group string) (bool, error) {
	found, err := a.describeGroup(ctx, group)
	return slices.Contains([]string{"PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"}, found.state), err
}

// Commits returns the offsets that the group has committed for those partitions.
func (a *admin) Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error) {
	commits, err := a.Committed(ctx, group, partitions)
	return kafka.Offsets(commits), err
}

// Committed returns the group's commits with their metadata.
func (a *admin) Committed(ctx context.Context, group string, partitions []record.TopicPartition) ([]record.Commit, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	response, err := ask(ctx, a, offsetFetch(group, partitions).RequestWith)
	if err != nil {
		return nil, err
	}
	commits, err := commitsIn(response)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return kafka.NoCommits(partitions), nil
	}
	return commits, err
}

// Commit stores positions from outside the group.
func (a *admin) Commit(ctx context.Context, group string, commits []record.Commit) error {
	response, err := ask(ctx, a, offsetCommit(group, generation{number: -1}, commits).RequestWith)
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return classify(err)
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
