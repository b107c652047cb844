// Package inbox is all that the engine needs of a database. Package sqldb implements it.
//
// The inbox has a row for each record whose outcome is decided, with the effects that Kafka is to
// get: a handler's emits, or else a dead letter or a retry. A handler's own writes commit together
// with that row, and a record can have only one. So whoever handles a record again, after a crash or
// as a former owner, loses to the row and takes its effects from there.
//
// It may import record and failure.
package inbox

import (
	"context"

	"github.com/headwater/headwater/internal/handle/failure"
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
	// End is the offset after the last row, and at least Floor.
	End int64
}

// Partition is the rows of one partition, for one ownership of it.
type Partition interface {
	// Rewind forgets the records from an offset on, so that they are handled again. It fails
	// if another replica has rewound the partition since it was opened.
	Rewind(ctx context.Context, offset int64) error
	// Find returns the effects, as [Encode] wrote them, in the rows from first to last.
	Find(ctx context.Context, first, last int64) (map[int64][]byte, error)
	// Begin waits for a connection. The transaction is rolled back if ctx ends. The level is
	// a sql.IsolationLevel.
	Begin(ctx context.Context, level int) (Transaction, error)
	// Committed notes the group's own commit, below which rows may be pruned. It does not wait.
	Committed(offset int64)
}

// Transaction ends with one call of Commit or Rollback. Their failures are
// [failure.Unavailable] unless the record is to blame.
type Transaction interface {
	// Within returns a context from which a handler gets the transaction.
	Within(context.Context) context.Context
	// Commit adds a row for each offset, the first with the effects. After a failure the
	// rows may be there all the same.
	Commit(offsets []int64, effects []byte) *failure.Error
	// Rollback takes the handler's failure, and returns what that counts as.
	Rollback(*failure.Error) *failure.Error
}
