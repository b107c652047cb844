package database

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/sqldb"
	"github.com/headwater/headwater/listener"
)

// Transactional runs each call of the listener's handlers in a transaction, which [Tx] returns.
// That commits if the handler returns nil, and is rolled back with the emits if it fails or panics.
// A batch has one transaction. It turns on [listener.ExactlyOnce], and needs [Module].
//
// While the database is down, records wait and use up no attempts. Nor does a deadlock or a
// serialisation failure use one up, if the handler's error wraps the driver's.
//
// Changes of state commit with the transaction, and the handlers of windows and timers get one too.
// It cannot go with [listener.Broadcast].
func Transactional() listener.Option {
	return topology.Option(func(d *topology.Declaration) { d.Transactional, d.ExactlyOnce = true, true })
}

// Isolation is [Transactional] at sql.LevelRepeatableRead or sql.LevelSerializable. The default
// is sql.LevelReadCommitted, whatever the server's is. SQLite is always serialisable.
func Isolation(level sql.IsolationLevel) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		if !slices.Contains([]sql.IsolationLevel{sql.LevelDefault, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable}, level) {
			d.Errorf("database.Isolation(%v): want read committed, repeatable read or serializable", level)
		}
		Transactional().Declare(d)
		d.Isolation = int(level)
		checkSharing(d)
	})
}

// SharedTransactions is [Transactional], and lets up to 32 records of a partition that are already waiting
// for a connection share one transaction on PostgreSQL. Nothing waits in order to fill it.
//
// The listener gets 512 workers, unless it has [listener.Workers].
//
// Each call has a savepoint, and starts with no local settings. A record that fails there is tried
// again alone, with no attempt used. But handlers can tell: they see one now(), hold each other's
// locks, and can satisfy each other's deferred constraints. It needs read committed.
func SharedTransactions() listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		Transactional().Declare(d)
		// Each record in a transaction keeps its worker until the commit.
		d.SharesTransactions, d.Workers = true, cmp.Or(d.Workers, 512)
		checkSharing(d)
	})
}

func checkSharing(d *topology.Declaration) {
	if d.SharesTransactions && sql.IsolationLevel(d.Isolation) > sql.LevelReadCommitted {
		d.Errorf("database.SharedTransactions needs read committed, because records in one transaction are not isolated from each other; " +
			"remove it or database.Isolation")
	}
}

// Tx returns the transaction of the handler that ctx stems from. It ends with the handler, which
// must not commit it or roll it back: either undoes its writes and fails the call.
//
// It panics outside the handlers of a [Transactional] listener.
func Tx(ctx context.Context) *sql.Tx {
	t := sqldb.From(ctx)
	if t == nil {
		panic("database.Tx needs the context of a handler whose listener declares database.Transactional")
	}
	return t.Tx
}
