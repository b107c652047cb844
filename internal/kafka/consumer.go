package kafka

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Reader fetches committed records. One goroutine calls all of its methods.
type Reader interface {
	// Start fetches a partition from offset, whatever was fetched of it before. It does not
	// wait for a broker, and takes effect promptly.
	Start(tp record.TopicPartition, offset int64)
	// Resume is Start in a log that has been read before. It takes no word of a leader that is
	// older than the position, and notices if a later one has replaced records below it.
	Resume(tp record.TopicPartition, at Position)
	// Pause stops fetching a partition until the next Start. What was prefetched is lost.
	Pause(tp record.TopicPartition)
	// Poll waits for batches with up to limit records in all, and takes no further record
	// after [MaxPollBytes]. It returns promptly, with no error, when ctx ends, and may return
	// nothing at other times too. The slices are valid until the next call, and the records for
	// good. Trouble that passes is logged: an error is the end of the reader.
	Poll(ctx context.Context, limit int) ([]Batch, error)
	// Close may hang while no broker answers.
	Close() error
}

// Position is a place in one log, as opposed to any other that has had its name.
type Position struct {
	Offset int64
	// Epoch is as in [record.Commit].
	Epoch record.LeaderEpoch
	// TopicID makes the epoch count, since a new topic counts its leaders anew. The caller must watch
	// for another id: the reader may then stop, or go on in the new topic.
	TopicID string
}

// The limits of one poll.
const (
	MaxPollRecords = 256
	MaxPollBytes   = 1 << 20
)

// Batch follows on from a partition's last batch, or from its start.
//
// Where the log no longer holds that position, the reader goes on from the log's start. So a
// batch goes back only if the log was truncated or the topic recreated. After a [Position] with an
// epoch and a topic id, it goes back only with records that a later leader has written.
type Batch struct {
	record.TopicPartition
	// Records may be empty.
	Records []*record.Record
	// Next is the offset that the next batch follows on from. In time it passes the markers
	// and aborted records at the end of a partition too.
	Next int64
	// LogStart is the log's first offset. It may be negative, unless the batch skips
	// deleted records.
	LogStart int64
	// Epoch is the one in which all of its records were written.
	Epoch record.LeaderEpoch
}

// First is the offset at which the batch begins.
func (b Batch) First() int64 {
	if len(b.Records) > 0 {
		return b.Records[0].Offset
	}
	return b.Next
}

// Group says how to take part in a consumer group.
type Group struct {
	Name string
	// KIP848 selects the broker-driven protocol, in which the broker sets the session timeout.
	KIP848         bool
	SessionTimeout time.Duration
}

// RebalanceListener hears of a member's partitions. Its methods are called one at a time, from
// inside Poll or Close or on another goroutine, and the group waits until they return.
type RebalanceListener interface {
	// Assigned gets partitions that are paused until they are started. It follows the first
	// join even if there is none.
	Assigned([]record.TopicPartition)
	// Revoked is the last chance to commit the partitions, unless they are lost. Its context
	// ends if they are lost meanwhile, at the latest when a commit has shown that.
	Revoked(ctx context.Context, partitions []record.TopicPartition, lost bool)
}

// Member is a consumer in a group. It stays in the group as long as it is polled. Start and
// Pause ignore a partition that it does not have. Close leaves the group, unless the member is
// static, and must not overlap any other call.
type Member interface {
	Reader
	// Subscribe replaces the topics. It is for the goroutine that polls.
	Subscribe(topics []string) error

	// The rest is for any goroutine, and works during a call of Revoked too.

	// Committed returns the group's commits, with [record.NoOffset] where there is none. It
	// leaves out the partitions for which an open transaction may still change them, and gives
	// up after about a second.
	Committed(ctx context.Context, partitions []record.TopicPartition) ([]record.Commit, error)
	// Commit stores positions outside a transaction. It may outlast ctx by the session timeout.
	Commit(ctx context.Context, p Positions) error
	// NewTransactor starts a new epoch of a transactional id, which ends any transaction of
	// an earlier one. It waits for a broker as long as ctx lasts.
	NewTransactor(ctx context.Context, id string, o ProducerOptions) (Transactor, error)
}

// Positions are commits for a member's partitions.
type Positions struct {
	Commits []record.Commit
	// Owned reports whether the partitions have been held ever since Commits were read. A client
	// asks once it has noted the group's generation, which the broker refuses when it has passed.
	// If they have not, or the member has lost its place, the error is [ErrRebalancing].
	Owned func() bool
	// Written, unless nil, is called in a transaction once its records have their Next, and may change the commits.
	Written func()
}
