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
	values := c.pipelined(args)
	if c.previous != nil {
		if tag, sent, err := c.follow(ctx, c.withBegin(query, values)); sent {
			return driver.RowsAffected(tag.RowsAffected()), err
		}
	}
	defer c.watch()()
	if values != nil && c.encodes(ctx, query, values) {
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

// pipelined returns the statement's arguments if it can go with BEGIN, and else nil. Without any, the
// text may hold several statements.
func (c *conn) pipelined(args []driver.NamedValue) []any {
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
	return values
}

// encodes tries the arguments, since one that cannot be encoded would make pgx close the connection.
func (c *conn) encodes(ctx context.Context, query string, values []any) bool {
	// In a shared transaction, a failure must fall within the call's savepoint.
	if c.described[query] == nil && c.sharing && c.beginNow(ctx) != nil {
		return false
	}
	// The usual way gives any error again.
	known, _ := c.describe(ctx, query)
	if known && c.CanShare() && !c.sharing && c.begin != "" {
		_, _ = c.describe(ctx, c.begin)
		_, _ = c.describe(ctx, setName)
	}
	return known && c.begin != "" && c.trial.Build(c.Conn().TypeMap(), c.described[query], values) == nil
}

// withBegin returns nil unless a statement can follow the previous commit.
func (c *conn) withBegin(query string, values []any) []bound {
	begin, ok1 := c.bind(c.begin)
	name, ok2 := c.bind(setName, c.name)
	if first, ok3 := c.bind(query, values...); values != nil && ok1 && ok2 && ok3 {
		return []bound{begin, name, first}
	}
	return nil
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.managed {
		if err := c.beginAfterPrevious(ctx); err != nil {
			return nil, err
		}
		defer c.watch()()
		if err := c.beginNow(ctx); err != nil {
			return nil, err
		}
	}
	return c.pooled.QueryContext(ctx, query, args)
}

// PrepareContext leaves preparing to pgx's cache, so that the statement takes the same way as any other.
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.beginAfterPrevious(ctx); err != nil {
		return nil, err
	} else if c.Conn().IsClosed() {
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
