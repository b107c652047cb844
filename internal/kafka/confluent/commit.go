//go:build cgo

package confluent

import (
	"context"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Committed returns the group's stable commits.
func (m *member) Committed(ctx context.Context, partitions []record.TopicPartition) ([]record.Commit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	list, err := m.client.Committed(at(rdkafka.OffsetInvalid, partitions...), 1000)
	var commits []record.Commit
	for _, tp := range list {
		if tp.Error != nil {
			if !hasCode(tp.Error, rdkafka.ErrUnstableOffsetCommit) {
				err = tp.Error
			}
			continue
		}
		commits = append(commits, commitOf(tp))
	}
	return commits, classify(err)
}

// Commit has no deadline of its own: the client gives up after the session or socket timeout.
func (m *member) Commit(_ context.Context, p kafka.Positions) error {
	if !p.Owned() || m.client.AssignmentLost() {
		return errLost
	}
	if len(p.Commits) == 0 {
		return nil
	}
	err := eachError(m.client.CommitOffsets(offsetsOf(p.Commits)))
	m.noteRefusal(err)
	return classify(err)
}

// noteRefusal ends a revoke in progress if the broker no longer knows the member. The
// client itself overlooks an expulsion while it waits for the revoke.
func (m *member) noteRefusal(err error) {
	if cancel := m.endRevoke.Load(); cancel != nil && hasCode(err, rdkafka.ErrUnknownMemberID) {
		(*cancel)()
	}
}

// generation proves to the broker which generation the positions were owned in.
func (m *member) generation(p kafka.Positions) (*rdkafka.ConsumerGroupMetadata, error) {
	metadata, err := m.client.GetConsumerGroupMetadata()
	// After a loss the client blanks its member id and generation, and brokers
	// accept such a commit from anyone. So ask about the loss second.
	if m.client.AssignmentLost() || !p.Owned() {
		return nil, errLost
	}
	return metadata, err
}
