package sqlite

import (
	"context"
	"database/sql/driver"

	"github.com/headwater/headwater/internal/sqldb"
)

// pooled is what database/sql uses of the driver's connection, whose type is not exported.
type pooled interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

// conn implements sqldb.Session. database/sql gives it to one goroutine at a time.
type conn struct{ pooled }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	guard, _ := sqldb.Managed(ctx)
	if guard == nil {
		return c.pooled.BeginTx(ctx, options)
	}
	// Some errors make SQLite roll back by itself. The savepoint is then gone.
	if err := c.exec(ctx, sqldb.Statement{SQL: "BEGIN IMMEDIATE; SAVEPOINT headwater"}); err != nil {
		_ = c.Rollback(context.WithoutCancel(ctx), false)
		return nil, err
	}
	return guard(c), nil
}

func (c *conn) Commit(ctx context.Context, statements []sqldb.Statement) (done int, _ error) {
	if c.exec(ctx, sqldb.Statement{SQL: "RELEASE headwater"}) != nil {
		return 0, sqldb.ErrEnded
	}
	for ; done < len(statements); done++ {
		if err := c.exec(ctx, statements[done]); err != nil {
			return done, err
		}
	}
	return done, c.exec(ctx, sqldb.Statement{SQL: "COMMIT"})
}

func (c *conn) Rollback(ctx context.Context, _ bool) error {
	// This fails if there is no transaction, and a file has no connection to lose.
	_ = c.exec(ctx, sqldb.Statement{SQL: "ROLLBACK"})
	return nil
}

func (c *conn) exec(ctx context.Context, s sqldb.Statement) error {
	args := make([]driver.NamedValue, len(s.Args))
	for i, arg := range s.Args {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	_, err := c.ExecContext(ctx, s.SQL, args)
	return err
}
