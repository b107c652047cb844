package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Outbox is the rows of one relay, each with one record. Their ids are in the order of the commits.
type Outbox struct {
	db    *DB
	relay string
}

// Outbox takes the relay's full name.
func (db *DB) Outbox(relay string) Outbox {
	db.relays.Store(relay, true)
	return Outbox{db, relay}
}

// Add writes a row in the app's own transaction.
func (o Outbox) Add(ctx context.Context, tx *sql.Tx, record []byte) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO headwater_outbox (relay, written_ms, record) VALUES ($1, $2, $3)`, o.relay, time.Now().UnixMilli(), record)
	return err
}

// Waiting reports whether there is a row, and notes the age of the first. In an outage there is none.
func (o Outbox) Waiting(ctx context.Context) (bool, error) {
	if o.db.Down() {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var written int64
	err := o.db.Pool.QueryRowContext(ctx, `SELECT written_ms FROM headwater_outbox WHERE relay = $1 ORDER BY id LIMIT 1`, o.relay).Scan(&written)
	if errors.Is(err, sql.ErrNoRows) {
		o.Release()
		return false, nil
	} else if err == nil {
		o.db.metrics.outboxDelay.WithLabelValues(o.relay).Set(max(0, time.Since(time.UnixMilli(written)).Seconds()))
	}
	return err == nil, o.db.suspect(ctx, err)
}

// Release forgets the age, for when this replica no longer relays.
func (o Outbox) Release() { o.db.metrics.outboxDelay.WithLabelValues(o.relay).Set(0) }

// Take offers the first rows in order, until accept declines one or limit is reached. Those that it
// has accepted are deleted with the commit of the handler's transaction, and not locked before.
//
// It remembers no position, so a row whose transaction commits late is not passed over.
func (o Outbox) Take(ctx context.Context, limit int, accept func(id int64, record []byte) bool) (taken int, _ error) {
	t := From(ctx)
	rows, err := t.Tx.QueryContext(ctx, `SELECT id, record FROM headwater_outbox WHERE relay = $1 ORDER BY id LIMIT $2`, o.relay, limit)
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	var ids []int64
	for rows.Next() {
		var id int64
		var record []byte
		if err := rows.Scan(&id, &record); err != nil {
			return 0, err
		} else if !accept(id, record) {
			break
		}
		ids = append(ids, id)
	}
	if len(ids) > 0 {
		t.last = append(t.last, Statement{`DELETE FROM headwater_outbox WHERE relay = $2 AND id IN (` + o.db.config.Driver.Numbers + `)`, []any{o.db.config.Driver.List(ids), o.relay}})
	}
	return len(ids), rows.Err()
}
