package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"time"

	"go.uber.org/zap"
)

const (
	probeInterval = 250 * time.Millisecond
	// patience bounds a probe, a rollback, and each of Headwater's statements outside a transaction.
	patience = 5 * time.Second
)

// Down implements inbox.Inbox.
func (db *DB) Down() bool { return db.down.Load() }

// watch ends an outage. None is looked for until something has failed.
func (db *DB) watch(context.Context) {
	if db.Down() {
		db.answers()
	}
}

// answers asks the database, once for all callers at a time. It goes through the pool: a server that
// has no room for another connection still serves those that it has.
func (db *DB) answers() bool {
	_, err, _ := db.checking.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(db.running, patience)
		defer cancel()
		err := db.Pool.PingContext(ctx)
		switch {
		case db.running.Err() != nil || db.down.Swap(err != nil) == (err != nil):
		case err != nil:
			db.config.Log.Error("the database is down; its listeners wait, and use up no attempts", zap.Error(err))
		default:
			db.config.Log.Info("the database is back")
		}
		return nil, err
	})
	return err == nil
}

// unreachable is for errors of Headwater's own statements. A handler's may be about another server.
func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (db *DB) classify(err error) Class {
	if errors.Is(err, ErrAborted) {
		// The statement that failed is not known. In a batch, this finds its record.
		return Data
	}
	return db.config.Driver.Classify(err)
}

// suspect passes on an error of Headwater's own statements, and notes an outage if there is one.
func (db *DB) suspect(ctx context.Context, err error) error {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		db.answers()
	}
	return err
}
