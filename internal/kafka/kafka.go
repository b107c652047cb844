// Package kafka is all that the engine needs of a Kafka client. Packages confluent and
// franz implement it, each with its own client's workarounds, and package kafkatest holds
// both to the same behaviour.
//
// It may import record, and no Kafka client.
package kafka

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Client makes the connections of one client library. No constructor waits for a broker.
type Client interface {
	// CheckProperty returns why the library cannot take a property with that value.
	CheckProperty(name, value string) error
	NewAdmin(Config) (Admin, error)
	// NewMember makes a consumer that joins its group when it subscribes.
	NewMember(Config, Group, RebalanceListener) (Member, error)
	// NewReader makes a consumer outside any group. It will read topic, so it may connect
	// ahead of time. The group is one that its ACLs allow.
	NewReader(c Config, group, topic string) (Reader, error)
	// NewSharer fails with [ErrInvalid] where the library has no share groups.
	NewSharer(Config, Share) (Sharer, error)
	NewProducer(Config, ProducerOptions) (Producer, error)
	// NewAtomicProducer starts a new epoch of a transactional id, which ends any transaction
	// of an earlier one. Unlike the others, it waits for a broker as long as ctx lasts.
	NewAtomicProducer(ctx context.Context, c Config, id string, o ProducerOptions) (AtomicProducer, error)
	// NewTransactor is NewAtomicProducer with the positions of a group that has no members.
	NewTransactor(ctx context.Context, c Config, group, id string, o ProducerOptions) (Transactor, error)
}

// Admin asks a cluster about topics and groups. It is safe for concurrent use. Each request
// gives up after a few seconds with the likely cause, and callers try again.
type Admin interface {
	// Topics lists, in order, the topics that the client may see.
	Topics(ctx context.Context) ([]string, error)
	// Partitions counts the partitions of each topic; 0 if it does not exist.
	Partitions(ctx context.Context, topics []string) (map[string]int32, error)
	// TopicID is empty if the broker has none. It is stored in state directories, in
	// the standard base64 alphabet without padding.
	TopicID(ctx context.Context, topic string) (string, error)
	// Identify returns the ids of the cluster and of one or more topics.
	Identify(ctx context.Context, topics []string) (Identity, error)
	// TopicConfig returns a topic's properties, defaults included.
	TopicConfig(ctx context.Context, topic string) (map[string]string, error)
	// Replication says how a topic is replicated. Where an ACL hides the topic's properties, it
	// returns the factor along with [ErrUnauthorized].
	Replication(ctx context.Context, topic string) (Replication, error)
	// Create makes a topic, unless another replica just has. A replication factor of -1 is
	// the broker's default.
	Create(ctx context.Context, topic string, partitions, replicationFactor int, config map[string]string) error
	// Bounds leaves out the partitions without an answer, and the error says why.
	Bounds(ctx context.Context, partitions []record.TopicPartition) (map[record.TopicPartition]Bounds, error)
	// OffsetsAt returns each partition's first offset with a timestamp of t or later. A
	// partition that has none is left out.
	OffsetsAt(ctx context.Context, partitions []record.TopicPartition, t time.Time) (map[record.TopicPartition]int64, error)
	// Owners returns the client id of each partition's owner, under either group protocol.
	// It may be empty while the group rebalances.
	Owners(ctx context.Context, group string) (map[record.TopicPartition]string, error)
	// Members returns the client ids of a group's members, also of those that own nothing.
	Members(ctx context.Context, group string) ([]string, error)
	// Rebalancing reports whether a group is between two assignments, under either protocol.
	Rebalancing(ctx context.Context, group string) (bool, error)
	// Commits returns the offsets that the group has committed for those partitions.
	Commits(ctx context.Context, group string, partitions []record.TopicPartition) (map[record.TopicPartition]int64, error)
	// Committed is Commits with their metadata, and with [record.NoOffset] where there is none.
	Committed(ctx context.Context, group string, partitions []record.TopicPartition) ([]record.Commit, error)
	// Commit stores positions from outside the group. If that has members, the error is [ErrRebalancing].
	Commit(ctx context.Context, group string, commits []record.Commit) error
	// DeleteGroup removes an empty group with its commits.
	DeleteGroup(ctx context.Context, group string) error
	// Close ends the requests in progress. Later ones fail.
	Close()
}

// Bounds are a partition's first offset and its high watermark, which counts the records
// of open transactions too.
type Bounds struct {
	Low, High int64
	// Epoch is that of the leader that has answered, which may have been replaced.
	Epoch record.LeaderEpoch
}

// NoCommits are those of a group that does not exist yet.
func NoCommits(partitions []record.TopicPartition) (commits []record.Commit) {
	for _, tp := range partitions {
		commits = append(commits, record.Commit{TopicPartition: tp, Offset: record.NoOffset})
	}
	return commits
}

// Offsets returns the offsets of commits by partition, without the partitions that have none.
func Offsets(commits []record.Commit) map[record.TopicPartition]int64 {
	offsets := map[record.TopicPartition]int64{}
	for _, c := range commits {
		if c.Offset != record.NoOffset {
			offsets[c.TopicPartition] = c.Offset
		}
	}
	return offsets
}
