package franz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Committed returns the group's stable commits.
func (m *member) Committed(ctx context.Context, partitions []record.TopicPartition) ([]record.Commit, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	// Giving up closes the connection, so there must be time to open one over a slow link.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request := offsetFetch(m.group.Name, partitions)
	request.RequireStable = true
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, fmt.Errorf("reading the group's commits: %w", classify(err))
	}
	return commitsIn(response)
}

func offsetFetch(group string, partitions []record.TopicPartition) *kmsg.OffsetFetchRequest {
	g := kmsg.NewOffsetFetchRequestGroup()
	g.Group = group
	for topic, numbers := range byTopic(partitions) {
		g.Topics = append(g.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, Partitions: numbers})
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = append(request.Groups, g)
	return request
}

// commitsIn leaves out the partitions that have an error.
func commitsIn(response *kmsg.OffsetFetchResponse) (commits []record.Commit, _ error) {
	g, err := only(response.Groups)
	if err = cmp.Or(err, kerr.ErrorForCode(g.ErrorCode)); err != nil {
		return nil, classify(err)
	}
	for _, t := range g.Topics {
		for _, p := range t.Partitions {
			c := record.Commit{TopicPartition: record.TopicPartition{Topic: t.Topic, Partition: p.Partition}, Offset: max(p.Offset, record.NoOffset)}
			if c.Epoch = record.LeaderEpochOf(p.LeaderEpoch); p.Metadata != nil {
				c.Metadata = *p.Metadata
			}
			if refused := kerr.ErrorForCode(p.ErrorCode); refused == nil {
				commits = append(commits, c)
			} else if !errors.Is(refused, kerr.UnstableOffsetCommit) {
				err = fmt.Errorf("reading the commit of %s: %w", c.TopicPartition, refused)
			}
		}
	}
	return commits, classify(err)
}

// generation proves to the broker when positions were owned.
type generation struct {
	memberID   string
	instanceID *string
	number     int32
}

// generationOf notes the generation first and asks about ownership second.
func (m *member) generationOf(p kafka.Positions) (g generation, _ error) {
	if g.memberID, g.number = m.membership.GroupMetadata(); m.instanceID != "" {
		g.instanceID = &m.instanceID
	}
	// Brokers accept a commit that names no member from anyone.
	if g.memberID == "" || g.number <= 0 || !m.assignment.covers(p.Commits) || !p.Owned() {
		return g, errLost
	}
	return g, nil
}

// Commit stores positions outside a transaction.
func (m *member) Commit(ctx context.Context, p kafka.Positions) error {
	g, err := m.generationOf(p)
	if err != nil || len(p.Commits) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, m.sessionTimeout())
	defer cancel()
	response, err := offsetCommit(m.group.Name, g, p.Commits).RequestWith(ctx, m.client)
	if err != nil {
		return fmt.Errorf("committing: %w", classify(err))
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			err = cmp.Or(err, refusedCommit(t.Topic, p.Partition, p.ErrorCode))
		}
	}
	return classify(err)
}

func refusedCommit(topic string, partition int32, code int16) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("committing %s: %w", record.TopicPartition{Topic: topic, Partition: partition}, kerr.ErrorForCode(code))
}

func commitsByTopic(commits []record.Commit) map[string][]record.Commit {
	topics := map[string][]record.Commit{}
	for _, c := range commits {
		topics[c.Topic] = append(topics[c.Topic], c)
	}
	return topics
}

func offsetCommit(group string, g generation, all []record.Commit) *kmsg.OffsetCommitRequest {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.InstanceID, request.Generation = group, g.memberID, g.instanceID, g.number
	for topic, commits := range commitsByTopic(all) {
		t := kmsg.OffsetCommitRequestTopic{Topic: topic}
		for _, c := range commits {
			position := kmsg.NewOffsetCommitRequestTopicPartition()
			position.Partition, position.Offset, position.LeaderEpoch, position.Metadata = c.Partition, c.Offset, c.Epoch.Number(), &c.Metadata
			t.Partitions = append(t.Partitions, position)
		}
		request.Topics = append(request.Topics, t)
	}
	return request
}
