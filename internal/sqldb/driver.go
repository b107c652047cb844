package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
)

// Driver is one kind of database.
type Driver struct {
	// System is its name in OpenTelemetry's conventions.
	System string
	// Schemes are what its URLs start with.
	Schemes []string
	// DefaultURL is empty unless it can do without a server.
	DefaultURL string
	// Connector takes a URL, which its error must not quote. Its connections begin their
	// transactions with [Managed] in mind.
	Connector func(url string) (driver.Connector, error)
	// Classify returns [Other] for an error that is not the driver's own.
	Classify func(error) Class
	// OneWriter is set if transactions that write take turns.
	OneWriter bool

	// Migrations has a script for each version of the tables, from 1.
	Migrations []string
	// LockTables, unless empty, keeps other replicas from changing tables until the transaction ends.
	LockTables string
	// CountVersionTables is a query that gives 1 if headwater_version exists, and otherwise 0.
	CountVersionTables string
	// Numbers is a query with a row for each number of the List in $1, in a column named value.
	Numbers string
	List    func([]int64) any
	// AddRows is empty unless the connections are a [Sharer]. It adds to partition $1 a row for each
	// offset in the []int64 of $2, with its effects in the [][]byte of $3.
	AddRows string
	// LockShared, unless empty, takes a lock on partition $1 for the transaction. AwaitLocks waits for all who have it.
	LockShared, AwaitLocks string
	// EndFormer, unless empty, ends the idle transactions whose [Owner] has a name of the List in
	// $1, and a lower number than its own in $2.
	EndFormer string
	// Fence fails unless the condition holds for partition $1 as it is now. That is not as it was
	// when the transaction began, at any isolation level.
	Fence func(condition string, level int) string
}

// Class says who is to blame for an error.
type Class int

const (
	// Other is any error that is none of the below.
	Other Class = iota
	// Data is a value that the database refuses, as it does for a constraint.
	Data
	// Conflict is a deadlock or the like, which the same transaction may not meet again.
	Conflict
	// Outage is a database that cannot work for now.
	Outage
	// Idle is a session that the server has ended because its transaction did nothing for too long.
	Idle
)

// Statement is SQL with its arguments.
type Statement struct {
	SQL  string
	Args []any
}

// Owner is one ownership of a partition. Later ones of the same name have higher numbers.
type Owner struct{ Name, Number int64 }

// Terms say how to begin a handler's transaction.
type Terms struct {
	Owner
	// Nested asks for a savepoint in a transaction that stays open. The next one that is not nested ends it.
	Nested bool
}

// Sharer is a connection that knows [Terms.Nested].
type Sharer interface{ CanShare() bool }

// Session is a connection on which a driver has begun a handler's transaction.
type Session interface {
	// Commit runs the statements and then commits, which it never cancels. It returns how many of them succeeded, and
	// leaves the transaction open if it fails. It does not let the statements take effect if the
	// transaction has ended or failed before, but returns [ErrEnded] or [ErrAborted].
	Commit(context.Context, []Statement) (done int, _ error)
	// Rollback fails only if the connection is lost. With discard set, that is not used again.
	Rollback(ctx context.Context, discard bool) error
}

// Deferrer is a session whose commit can go with the first statement of its connection's next transaction.
type Deferrer interface {
	// Defer stands in for Commit, unless it returns nil. The connection is then free for another transaction.
	Defer(context.Context, []Statement) (Deferred, error)
}

// Deferred is a commit that is sent by the connection's next use, or else by Send. It is safe for concurrent use.
type Deferred interface {
	// Send returns false at once if the commit has been sent already.
	Send() bool
	// Done closes when there is an Outcome, which is as for [Session.Commit]. A transaction that fails is rolled back, unless its connection is lost.
	Done() <-chan struct{}
	Outcome() (done int, lost bool, _ error)
}

// The ways in which a handler can spoil its transaction.
var (
	ErrEnded   = errors.New("the transaction has ended before its handler; a handler must not commit or roll back, but return nil or an error")
	ErrAborted = errors.New("a statement failed and the database aborted the transaction, but the handler did not return that error; " +
		"return it, or put the statement in a savepoint")
)
