package client

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// Group says how to take part in a consumer group.
type Group struct {
	Name string
	// KIP848 selects the broker-driven protocol, in which the broker sets the
	// session timeout.
	KIP848         bool
	SessionTimeout time.Duration
}

// Owner is told of records and rebalances, from inside Poll and Close. The group
// waits until its methods return.
type Owner interface {
	Polled(record.Polled)
	// Assigned gets partitions that are paused until [Member.Start]. The list may be empty.
	Assigned([]record.TopicPartition)
	// Revoked is the last chance to commit the partitions, unless they are lost.
	Revoked(partitions []record.TopicPartition, lost bool)
}

// Member is a consumer in a group. One goroutine polls, starts and pauses;
// others may read and write commits. Close must not overlap any other call.
type Member struct {
	reader *Reader
	owner  Owner
	nudged time.Time
	// Timeouts signals that a request has timed out, whose answer is then lost.
	Timeouts <-chan struct{}
}

// NewMember makes a member, which joins the group when it subscribes.
func NewMember(c Config, g Group, owner Owner) (*Member, error) {
	defaults, required := kafka.ConfigMap{}, kafka.ConfigMap{"group.id": g.Name}
	if g.KIP848 {
		required["group.protocol"] = "consumer"
	} else {
		required["session.timeout.ms"] = int(g.SessionTimeout.Milliseconds())
		defaults["partition.assignment.strategy"] = "cooperative-sticky"
		// Members learn of a rebalance from a heartbeat, and a hand-over takes two.
		defaults["heartbeat.interval.ms"] = 250
		defaults["max.poll.interval.ms"] = int(max(5*time.Minute, g.SessionTimeout).Milliseconds())
	}
	c.timeouts = make(chan struct{}, 1)
	reader, err := newReader(c, defaults, required)
	if err != nil {
		return nil, err
	}
	return &Member{reader: reader, owner: owner, Timeouts: c.timeouts}, nil
}

// Subscribe replaces the member's topics. It is for the goroutine that polls.
func (m *Member) Subscribe(topics []string) error {
	if len(topics) == 0 {
		return m.reader.consumer.Unsubscribe()
	}
	return m.reader.consumer.SubscribeTopics(topics, m.rebalance)
}

// Rejoin gives up all partitions, leaves the group and joins it again. It is for
// the goroutine that polls.
func (m *Member) Rejoin() error {
	topics, err := m.reader.consumer.Subscription()
	if err != nil {
		return err
	}
	return errors.Join(m.Subscribe(nil), m.Subscribe(topics))
}

func (m *Member) rebalance(c *kafka.Consumer, event kafka.Event) error {
	var err error
	incremental := c.GetRebalanceProtocol() != "EAGER"
	switch event := event.(type) {
	case kafka.AssignedPartitions:
		partitions := partitionsOf(event.Partitions)
		// The position is a placeholder: finding the real one can take long, and
		// must not hold up the partitions that are running. It must be a number:
		// the query for a logical offset can override a later seek.
		parked := at(0, partitions...)
		if incremental {
			err = c.IncrementalAssign(parked)
		} else {
			err = c.Assign(parked)
		}
		err = cmp.Or(err, c.Pause(parked))
		m.owner.Assigned(partitions)
	case kafka.RevokedPartitions:
		m.owner.Revoked(partitionsOf(event.Partitions), c.AssignmentLost())
		if incremental {
			err = c.IncrementalUnassign(event.Partitions)
		} else {
			err = c.Unassign()
		}
	}
	if err != nil {
		return fmt.Errorf("applying a rebalance: %w", err)
	}
	return nil
}

func partitionsOf(list []kafka.TopicPartition) []record.TopicPartition {
	partitions := make([]record.TopicPartition, len(list))
	for i, tp := range list {
		partitions[i] = partitionOf(tp)
	}
	return partitions
}

// Poll gives the owner what [Reader.Poll] would return, and then any rebalance.
func (m *Member) Poll(timeout time.Duration, limit int) error {
	if time.Since(m.nudged) > 50*time.Millisecond {
		// The client sends a heartbeat that is due only when its main thread wakes,
		// which by itself is twice a second. Any question wakes it.
		m.nudged = time.Now()
		m.reader.consumer.GetRebalanceProtocol()
	}
	polled, rebalance, err := m.reader.poll(timeout, limit)
	m.owner.Polled(polled)
	if rebalance != nil {
		err = cmp.Or(err, m.rebalance(m.reader.consumer, rebalance))
	}
	return err
}

// Start fetches a partition from offset. It fails while the client is still
// setting the partition up, and can then be tried again.
func (m *Member) Start(tp record.TopicPartition, offset int64) error {
	list := at(kafka.Offset(offset), tp)
	if err := m.reader.consumer.Resume(list); err != nil {
		return err
	}
	// The seek discards what was fetched in between.
	if err := eachError(m.reader.consumer.SeekPartitions(list)); err != nil {
		return errors.Join(err, m.Pause(tp))
	}
	m.reader.Wake()
	return nil
}

// Pause stops fetching a partition, and discards what was prefetched for it.
func (m *Member) Pause(tp record.TopicPartition) error {
	return m.reader.consumer.Pause(at(kafka.OffsetInvalid, tp))
}

// Watermarks returns a partition's bounds as of its last fetch; -1 if unknown.
func (m *Member) Watermarks(tp record.TopicPartition) Bounds {
	low, high, _ := m.reader.consumer.GetWatermarkOffsets(tp.Topic, tp.Partition)
	return Bounds{max(low, -1), max(high, -1)}
}

// Lost reports whether the group has taken the member's partitions away.
func (m *Member) Lost() bool { return m.reader.consumer.AssignmentLost() }

// Committed returns the group's commits, leaving out the partitions for which
// an open transaction may still change them.
func (m *Member) Committed(partitions []record.TopicPartition, timeout time.Duration) ([]record.Commit, error) {
	list, err := m.reader.consumer.Committed(at(kafka.OffsetInvalid, partitions...), int(timeout.Milliseconds()))
	var commits []record.Commit
	for _, tp := range list {
		if tp.Error != nil {
			if !hasCode(tp.Error, kafka.ErrUnstableOffsetCommit) {
				err = tp.Error
			}
			continue
		}
		commit := record.Commit{TopicPartition: partitionOf(tp), Offset: max(int64(tp.Offset), record.NoOffset)}
		if tp.Metadata != nil {
			commit.Metadata = *tp.Metadata
		}
		commits = append(commits, commit)
	}
	return commits, err
}

// Commit stores positions outside a transaction. It has no deadline of its own:
// the client gives up after the session or socket timeout.
func (m *Member) Commit(commits []record.Commit) error {
	if m.Lost() {
		return ErrAssignmentLost
	}
	return eachError(m.reader.consumer.CommitOffsets(offsetsOf(commits)))
}

// Membership proves to the broker which generation a transaction belongs to.
type Membership struct{ metadata *kafka.ConsumerGroupMetadata }

// Membership returns the current one.
func (m *Member) Membership() (Membership, error) {
	metadata, err := m.reader.consumer.GetConsumerGroupMetadata()
	// After a loss the client blanks its member id and generation, and brokers
	// accept such a commit from anyone. So ask about the loss second.
	if m.Lost() {
		err = ErrAssignmentLost
	}
	return Membership{metadata}, err
}

// Close leaves the group, unless the member is static. It is as [Reader.Close].
func (m *Member) Close() error { return m.reader.Close() }

func offsetsOf(commits []record.Commit) []kafka.TopicPartition {
	list := make([]kafka.TopicPartition, len(commits))
	for i, c := range commits {
		list[i] = kafka.TopicPartition{Topic: &c.Topic, Partition: c.Partition, Offset: kafka.Offset(c.Offset), Metadata: &c.Metadata}
	}
	return list
}
