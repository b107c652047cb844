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
//
// It cannot go with listener.ShareGroup either, and its topics must be on one cluster.
//
//   - A constraint violation or a bad value, also one found at the commit, is the record's own
//     failure, but does not count towards a circuit breaker. A batch is halved until the record to
//     blame is alone, which uses up no attempts of the others.
//   - If the connection is lost during a commit, Headwater looks in the database for whether it
//     committed. A commit that waits for a synchronous standby is never cancelled.
//   - After three seconds without an answer, Headwater asks on a new connection whether the
//     statement is still running. If not, the record waits as in any outage.
//   - A partition's next owner ends the transactions of a frozen replica within three seconds. It
//     knows them by a suffix to their application_name.
//   - Handlers wait in line for a connection, which is no part of listener.Timeout, and get four
//     fifths of the pool at most. Without a Timeout, one record's commit and the next one's first
//     statement share a round trip.
//   - A crashed replica's emits wait in the inbox for their records to be read again, so restart it
//     within the topic's retention. If a new release no longer declares their topic, those records
//     wait. While the database is down, finished records wait for their commit to Kafka.
//   - With state, a window or timer that comes due takes a transaction even if it has no handler.
//     Stop the replicas with SIGTERM before moving their state to more partitions.
//   - When rows are written again for a database that has gone back in time, that is in order and
//     before any new record. A record that became a dead letter is left out, and one that went
//     through retry topics is written where it had succeeded. What such a call sends through an
//     [Outbox] is sent again.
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
//
// So SKIP LOCKED can give two of them the same row. On SQLite, behind PgBouncer and for batch
// handlers it changes nothing.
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
//
// Query libraries work in it:
//
//	queries.WithTx(database.Tx(ctx))                  // sqlc
//	&sqlx.Tx{Tx: database.Tx(ctx), Mapper: db.Mapper} // sqlx; take Rebind and BindNamed from the *sqlx.DB
//	session := db.WithContext(ctx)                    // GORM
//	session.Statement.ConnPool = database.Tx(ctx)
//
// Do not send COMMIT as a statement, which is noticed only afterwards. On PostgreSQL a failed
// statement aborts the transaction, so put a savepoint around one that may fail. A handler may end
// under SET LOCAL ROLE, or a search_path that has no access to Headwater's tables.
//
// In a batch, write nothing for a record that you fail with listener.Failed, since the transaction still commits.
func Tx(ctx context.Context) *sql.Tx {
	t := sqldb.From(ctx)
	if t == nil {
		panic("database.Tx needs the context of a handler whose listener declares database.Transactional")
	}
	return t.Tx
}
