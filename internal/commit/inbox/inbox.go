// Package inbox is all that the engine needs of a database. Package sqldb implements it.
//
// The inbox has a row for each record whose outcome is decided, with the effects that Kafka is to
// get: a handler's emits, or else a dead letter or a retry. A handler's own writes commit together
// with that row, and a record can have only one. So whoever handles a record again, after a crash or
// as a former owner, loses to the row and takes its effects from there.
//
// A database can lose what it has committed. So a numbered checkpoint in it precedes each of Kafka's
// commits, which holds the number. A database with a lower one has gone back in time.
//
// It may import record and failure.
package inbox

import (
	"context"
	"errors"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Inbox is a database. It and its partitions are safe for concurrent use.
type Inbox interface {
	// Open returns a partition's rows, and what the database knows of them now.
	Open(context.Context, Name) (Partition, State, error)
	// Down reports an outage, from the failure that showed it until the database answers again.
	Down() bool
	// BlamesData reports whether the database refused the values in a statement, as it does
	// for a constraint.
	BlamesData(error) bool
}

// Name tells a partition's rows from all others, also from those of an earlier topic of its name.
type Name struct {
	Group, TopicID string
	record.TopicPartition
}

// State is where a partition's rows stand.
type State struct {
	// Floor is an offset that the group has committed. Below it, rows are pruned and new ones refused.
	Floor int64
	// Reached is the offset of the last checkpoint, and at least Floor. The group has committed no later one.
	Reached int64
	// End is the offset after the last row, and at least Reached.
	End int64
	// Checkpoint is the number of the last, or 0.
	Checkpoint int64
	// Relay is set for an outbox's listener, whose records mean nothing a second time.
	Relay bool
	// KnowsGroup is set if any partition of the group has a checkpoint.
	KnowsGroup bool
}

// FirstMissing is the first offset that a database which has gone back may lack, given the first that was ever written.
func (s State) FirstMissing(firstWritten int64) int64 {
	if s.Checkpoint == 0 {
		return max(s.Floor, firstWritten)
	}
	return s.Floor
}

// ErrStale says that the rows are not as their owner has left them, so the partition must be loaded again.
var ErrStale = errors.New("the database has gone back in time, or another replica has taken the partition")

// Partition is the rows of one partition, for one ownership of it.
type Partition interface {
	// Rewind forgets the records from an offset on, so that they are handled again. It fails
	// if another replica has rewound the partition since it was opened.
	Rewind(ctx context.Context, offset int64) error
	// Exclude returns once no transaction of a former owner can commit any more.
	Exclude(context.Context) error
	// Check fails with [ErrStale] if another owner has called Rewind or Exclude since.
	Check(context.Context) error
	// Own raises the floor to an offset, and makes a checkpoint after the given one.
	Own(ctx context.Context, floor, checkpoint int64) error
	// Watch does not wait. Until ctx ends, it has the idle transactions of former owners ended, and
	// calls stale if it finds [ErrStale]. It comes after any Rewind or Exclude.
	Watch(ctx context.Context, stale func())
	// Checkpoint precedes a commit of the offset. It fails with [ErrStale] unless all rows that were
	// written or found are still there. If nothing has changed it makes no new one, unless forced.
	Checkpoint(ctx context.Context, offset int64, force bool) (number int64, _ error)
	// Find returns the effects, as [Encode] wrote them, in the rows from first to last.
	Find(ctx context.Context, first, last int64) (map[int64][]byte, error)
	// Begin waits for a connection. The transaction is rolled back if ctx ends. The level is
	// a sql.IsolationLevel.
	Begin(ctx context.Context, level int) (Transaction, error)
	// Follow is Begin, but the first statement may go with another transaction's commit, and then waits for that.
	Follow(ctx context.Context, level int) (Transaction, error)
	// Share is Begin at read committed, in a transaction that other calls which are waiting may have too. Its
	// Commit waits for theirs. After any failure the record must get a transaction of its own.
	Share(context.Context) (Transaction, error)
	// Committed notes the group's own commit, below which rows may be pruned. It does not wait.
	Committed(offset int64)
}

// Transaction ends with one call of Commit or Rollback. Their failures are
// [failure.Unavailable] unless the record is to blame.
type Transaction interface {
	// Within returns a context from which a handler gets the transaction.
	Within(context.Context) context.Context
	// Add has the commit add a row to a partition on which the owner has called Exclude.
	Add(to Partition, offset int64, effects []byte)
	// Commit adds a row for each offset. Those ascend, and the first goes with the effects. After a failure the
	// rows may be there all the same.
	Commit(offsets []int64, effects []byte) *failure.Error
	// Rollback takes the handler's failure, and returns what that counts as.
	Rollback(*failure.Error) *failure.Error
}
