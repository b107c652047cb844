package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater/headwater/internal/clock"
)

// quiet is how long a statement may go unanswered before the server is asked about it.
const quiet = 3 * time.Second

// watch bounds a wait in a handler's transaction, until stop. A deadline could not tell a server that has gone from
// a slow statement, or from a commit that waits for a standby. So it asks, and closes the connection if nothing is at work.
func (c *conn) watch() (stop func()) { return c.watchFor(c.currentName()) }

func (c *conn) currentName() string {
	if c.begin != "" {
		return c.name
	}
	// The handler may have changed it.
	return c.Conn().PgConn().ParameterStatus("application_name")
}

func (c *conn) watchFor(name string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(quiet, func() {
		for c.of.atWork(ctx, name) && clock.Sleep(ctx, quiet) {
		}
		// The answer may be on its way.
		if clock.Sleep(ctx, time.Second) {
			_ = c.socket.Close()
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}

// atWork reports whether the server runs a statement for the session of that name. It takes a new
// connection, because all in the pool may be waiting.
func (c *connector) atWork(ctx context.Context, name string) (working bool) {
	ctx, cancel := context.WithTimeout(ctx, c.config.ConnectTimeout)
	defer cancel()
	asking, err := pgx.ConnectConfig(ctx, c.config)
	if refused, ok := errors.AsType[*pgconn.PgError](err); err != nil {
		// A server with no room for another connection is still there.
		return ok && refused.Code == "53300"
	}
	defer func() { _ = asking.Close(ctx) }()
	err = asking.QueryRow(ctx, `SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = $1 AND state NOT LIKE 'idle%'`,
		pgx.QueryExecModeExec, name).Scan(&working)
	return err == nil && working
}
