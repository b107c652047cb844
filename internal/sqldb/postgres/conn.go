package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/headwater/headwater/internal/sqldb"
)

// pooled lets conn embed pgx's connection and still have its method Conn.
type pooled = stdlib.Conn

// conn implements sqldb.Session. database/sql gives it to one goroutine at a time.
type conn struct{ *pooled }

var begins = map[sql.IsolationLevel]string{
	sql.LevelDefault:        "BEGIN ISOLATION LEVEL READ COMMITTED",
	sql.LevelReadCommitted:  "BEGIN ISOLATION LEVEL READ COMMITTED",
	sql.LevelRepeatableRead: "BEGIN ISOLATION LEVEL REPEATABLE READ",
	sql.LevelSerializable:   "BEGIN ISOLATION LEVEL SERIALIZABLE",
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	guard := sqldb.Managed(ctx)
	if guard == nil {
		return c.pooled.BeginTx(ctx, options)
	}
	if _, err := c.Conn().Exec(ctx, begins[sql.IsolationLevel(options.Isolation)]); err != nil {
		// Nothing has happened, so the pool may try another connection.
		return nil, fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return guard(c), nil
}

// IsValid keeps a closed connection out of the pool.
func (c *conn) IsValid() bool { return !c.Conn().IsClosed() }

// The states of a connection, as the server reports them.
const outside, aborted = 'I', 'E'

// Commit takes one round trip, so a replica that freezes cannot hold a row of the inbox locked.
func (c *conn) Commit(ctx context.Context, statements []sqldb.Statement) (done int, _ error) {
	switch c.Conn().PgConn().TxStatus() {
	case outside:
		return 0, sqldb.ErrEnded
	case aborted:
		return 0, sqldb.ErrAborted
	}
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.SQL, s.Args...)
	}
	batch.Queue("COMMIT")
	results := c.Conn().SendBatch(ctx, &batch)
	for ; done < len(statements); done++ {
		if _, err := results.Exec(); err != nil {
			break
		}
	}
	// This has the first error.
	return done, results.Close()
}

func (c *conn) Rollback(ctx context.Context, discard bool) (err error) {
	if c.Conn().IsClosed() {
		return errors.New("the connection is lost")
	} else if c.Conn().PgConn().TxStatus() != outside {
		_, err = c.Conn().Exec(ctx, "ROLLBACK")
	}
	if err != nil || discard {
		_ = c.Conn().Close(ctx)
	}
	return err
}
