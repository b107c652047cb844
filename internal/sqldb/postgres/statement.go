package postgres

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ExecContext sends a handler's BEGIN together with its first statement, where it can.
func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if !c.managed {
		return c.pooled.ExecContext(ctx, query, args)
	}
	defer c.watch()()
	if values := c.pipelined(ctx, query, args); values != nil {
		var batch pgx.Batch
		c.queueBegin(&batch)
		batch.Queue(query, values...)
		results := c.Conn().SendBatch(ctx, &batch)
		var failed error
		for range batch.Len() - 1 {
			_, failed = results.Exec()
		}
		tag, _ := results.Exec()
		// This has the first error. If nothing has begun, the usual way gives it again, and aborts the transaction.
		if err := results.Close(); c.Conn().IsClosed() || c.Conn().PgConn().TxStatus() != outside {
			c.begun(failed)
			return driver.RowsAffected(tag.RowsAffected()), err
		}
	}
	if err := c.beginNow(ctx); err != nil {
		return nil, err
	}
	return c.pooled.ExecContext(ctx, query, args)
}

// maxDescribed bounds a connection's descriptions of statements.
const maxDescribed = 128

// pipelined returns the statement's arguments if it can go with BEGIN, and else nil. Without any, the
// text may hold several statements. One that cannot be encoded would make pgx close the connection.
func (c *conn) pipelined(ctx context.Context, query string, args []driver.NamedValue) []any {
	if c.begin != readCommitted || len(args) == 0 || c.of.ownMode {
		return nil
	}
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	switch values[0].(type) {
	case pgx.QueryExecMode, pgx.QueryRewriter:
		return nil
	}
	if c.described[query] == nil && len(c.described) < maxDescribed {
		// In a shared transaction, a failure must fall within the call's savepoint.
		if c.sharing && c.beginNow(ctx) != nil {
			return nil
		}
		if described, err := c.Conn().PgConn().Prepare(ctx, "", query, nil); err == nil {
			c.described[query] = described
		}
	}
	if described := c.described[query]; described == nil || c.begin == "" || c.trial.Build(c.Conn().TypeMap(), described, values) != nil {
		return nil
	}
	return values
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.managed {
		defer c.watch()()
		if err := c.beginNow(ctx); err != nil {
			return nil, err
		}
	}
	return c.pooled.QueryContext(ctx, query, args)
}

// PrepareContext leaves preparing to pgx's cache, so that the statement takes the same way as any other.
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if c.Conn().IsClosed() {
		return nil, driver.ErrBadConn
	} else if c.managed {
		defer c.watch()()
		if err := c.beginNow(ctx); err != nil {
			return nil, err
		}
	}
	described, err := c.Conn().PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	return statement{c, query, len(described.ParamOIDs)}, nil
}

type statement struct {
	on     *conn
	query  string
	inputs int
}

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.on.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.on.QueryContext(ctx, s.query, args)
}

func (s statement) NumInput() int { return s.inputs }
func (statement) Close() error    { return nil }

// database/sql calls these only on a statement that takes no context.

func (statement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
