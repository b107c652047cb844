package postgres

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

type connector struct {
	config *pgx.ConnConfig
	// ownMode is set if the URL says how to send statements.
	ownMode bool
	// pooler is set once a connection has turned out to lead to one, such as PgBouncer.
	pooler atomic.Bool
	// resets is set once a handler has ended under a role or search_path that keeps Headwater from its tables.
	resets atomic.Bool
	// losses counts the connections that have broken.
	losses atomic.Int64
}

func (*connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.open(ctx, c.pooler.Load())
	if err != nil {
		return nil, err
	} else if opened.unprepared || c.ownMode {
		return opened, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.ConnectTimeout)
	defer cancel()
	// A pooler makes up the process id that it tells its client.
	var pid int64
	if err = opened.Conn().QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid); err == nil && pid == int64(opened.Conn().PgConn().PID()) {
		return opened, nil
	}
	if _ = opened.Close(); err != nil {
		return nil, err
	}
	c.pooler.Store(true)
	return c.Connect(ctx)
}

var errCommitting = errors.New("a commit is not cancelled")

// open makes a connection. With unprepared set, it keeps no statement on the server, since the next transaction may get another.
func (c *connector) open(ctx context.Context, unprepared bool) (*conn, error) {
	config, opened := c.config.Copy(), &conn{of: c, id: rand.Text()[:8], unprepared: unprepared, losses: c.losses.Load()}
	if unprepared {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	var connected atomic.Bool
	// Once it is connected, pgx dials only in order to cancel. That would end a commit's wait for a
	// synchronous standby, and show others a transaction which a failover can still lose.
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if opened.committing.Load() {
			return nil, errCommitting
		}
		socket, err := c.config.DialFunc(ctx, network, addr)
		if !connected.Load() {
			opened.socket = socket
		}
		return socket, err
	}
	// Pinging is up to ResetSession.
	base, err := stdlib.GetConnector(*config, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })).Connect(ctx)
	if connected.Store(true); err != nil {
		return nil, err
	}
	opened.pooled, opened.used, opened.described = base.(*stdlib.Conn), time.Now(), map[string]*pgconn.StatementDescription{}
	return opened, nil
}
