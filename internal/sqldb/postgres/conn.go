package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/headwater/headwater/internal/sqldb"
)

// pooled lets conn embed pgx's connection and still have its method Conn.
type pooled = stdlib.Conn

// conn implements sqldb.Session. database/sql gives it to one goroutine at a time.
type conn struct {
	*pooled
	of         *connector
	socket     net.Conn
	id         string
	unprepared bool
	// described and trial serve to encode a statement's arguments before it is sent. mu guards the former while there is a previous commit.
	mu        sync.Mutex
	described map[string]*pgconn.StatementDescription
	prepares  int
	trial     pgx.ExtendedQueryBuilder
	// used is when it last left the pool, and losses the connector's count then.
	used   time.Time
	losses int64
	// previous, unless nil, is the last transaction's commit. Until it is settled, nothing else may be sent or asked of pgx.
	previous *deferred
	// committing stays set if the connection is lost meanwhile.
	committing atomic.Bool

	// managed is set during a handler's transaction, which has that application_name. begin is its BEGIN until that is sent.
	managed     bool
	name, begin string
	// nested is set while that is a savepoint. sharing is set from the first such until the transaction
	// around them ends, and spoilt if that can no longer commit.
	nested, sharing, spoilt bool
}

const readCommitted = "BEGIN ISOLATION LEVEL READ COMMITTED"

var begins = map[sql.IsolationLevel]string{
	sql.LevelDefault:        readCommitted,
	sql.LevelReadCommitted:  readCommitted,
	sql.LevelRepeatableRead: "BEGIN ISOLATION LEVEL REPEATABLE READ",
	sql.LevelSerializable:   "BEGIN ISOLATION LEVEL SERIALIZABLE",
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	guard, terms := sqldb.Managed(ctx)
	if guard == nil {
		tx, err := c.pooled.BeginTx(ctx, options)
		return appTx{tx, c}, err
	} else if c.sharing && (c.spoilt || c.Conn().IsClosed() || c.Conn().PgConn().TxStatus() != inside) {
		return nil, errors.New("another record has ended the shared transaction")
	}
	// The server keeps 63 bytes.
	c.name = fmt.Sprintf("%.20s #%d.%d.%s", strings.Map(printable, c.of.config.RuntimeParams["application_name"]), terms.Name, terms.Number, c.id)
	c.managed, c.nested, c.begin = true, terms.Nested, begins[sql.IsolationLevel(options.Isolation)]
	return guard(c), nil
}

// printable keeps the characters that the server takes as they are, and that need no quoting.
func printable(r rune) rune {
	if r < ' ' || r > '~' || r == '\'' || r == '\\' {
		return '?'
	}
	return r
}

// appTx is a transaction that is not a handler's.
type appTx struct {
	driver.Tx
	on *conn
}

func (t appTx) Commit() error {
	defer t.on.forbidCancel()()
	return t.Tx.Commit()
}

func (c *conn) forbidCancel() (allow func()) {
	c.committing.Store(true)
	return func() { c.committing.Store(c.Conn().IsClosed()) }
}

// IsValid keeps a connection out of the pool if it is closed, or has a shared transaction that was given up.
func (c *conn) IsValid() bool {
	if c.previous != nil {
		ctx, cancel := context.WithTimeout(context.Background(), quiet)
		defer cancel()
		c.settle(ctx)
	}
	return !c.Conn().IsClosed() && !c.sharing
}

func (c *conn) Close() error {
	if !c.IsValid() && c.Conn().IsClosed() {
		c.of.losses.Add(1)
	}
	return c.pooled.Close()
}

// ResetSession tries a connection that has been idle or has seen another break, so that no handler is called in vain.
func (c *conn) ResetSession(ctx context.Context) error {
	now, losses := time.Now(), c.of.losses.Load()
	doubtful := now.Sub(c.used) > time.Second || losses != c.losses
	if c.used, c.losses = now, losses; doubtful {
		ctx, cancel := context.WithTimeout(ctx, quiet)
		defer cancel()
		if c.Conn().Ping(ctx) != nil {
			return driver.ErrBadConn
		}
	}
	return c.pooled.ResetSession(ctx)
}

// The states of a connection, as the server reports them.
const outside, inside, aborted = 'I', 'T', 'E'

// Commit takes one round trip, so a replica that freezes cannot hold a row of the inbox locked.
func (c *conn) Commit(ctx context.Context, statements []sqldb.Statement) (done int, _ error) {
	var batch pgx.Batch
	c.settle(ctx)
	resets := c.of.resets.Load() && c.begin == "" && !c.sharing
	switch status := c.Conn().PgConn().TxStatus(); {
	case c.Conn().IsClosed():
		return 0, errLost
	case status == aborted:
		return 0, sqldb.ErrAborted
	case status == outside && c.begin == "":
		return 0, sqldb.ErrEnded
	case c.nested:
		c.managed, c.begin = false, ""
		return 0, nil
	case c.begin != "":
		c.queueBegin(&batch)
	}
	defer c.watch()()
	if done = -batch.Len(); resets {
		// It cannot go in the batch, whose statements are prepared before the first runs.
		if _, err := c.Conn().Exec(ctx, setAside); err != nil {
			return 0, err
		}
	}
	for _, s := range statements {
		batch.Queue(s.SQL, s.Args...)
	}
	if resets {
		batch.Queue(restore)
	}
	batch.Queue("COMMIT")
	defer c.forbidCancel()()
	results := c.Conn().SendBatch(ctx, &batch)
	for ; done < len(statements); done++ {
		if _, err := results.Exec(); err != nil {
			c.of.noteRefusal(err)
			break
		}
	}
	c.managed, c.sharing, c.begin = false, false, ""
	// This has the first error.
	return max(0, done), results.Close()
}

var errLost = errors.New("the connection is lost")

func (c *conn) Rollback(ctx context.Context, discard bool) (err error) {
	c.settle(ctx)
	saved := c.begin == ""
	if c.managed, c.sharing, c.begin = false, c.sharing && c.nested, ""; c.Conn().IsClosed() {
		return errLost
	} else if c.sharing {
		if saved && !c.spoilt {
			_, err = c.Conn().Exec(ctx, "ROLLBACK TO SAVEPOINT headwater_call")
			c.spoilt = err != nil
		}
		return err
	} else if c.Conn().PgConn().TxStatus() != outside {
		_, err = c.Conn().Exec(ctx, "ROLLBACK")
	}
	if err != nil || discard {
		_ = c.Conn().Close(ctx)
	}
	return err
}
