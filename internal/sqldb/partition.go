package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/handle/inbox"
	"github.com/headwater/headwater/internal/record"
)

// partition implements inbox.Partition.
type partition struct {
	db *DB
	id int64
	// epoch counts the rewinds. Whoever has opened the partition before one can change it no more.
	epoch int64
	// noted is the last commit that was passed on for pruning. It needs the database's lock.
	noted int64
}

const (
	named = `group_name = $1 AND topic = $2 AND topic_id = $3 AND partition_number = $4`

	readPartition = `SELECT id, epoch, floor_offset,
		coalesce((SELECT max(record_offset) + 1 FROM headwater_inbox WHERE partition_id = p.id), 0)
		FROM headwater_partitions p WHERE ` + named
	addPartition = `INSERT INTO headwater_partitions (group_name, topic, topic_id, partition_number) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`
)

// Open implements inbox.Inbox.
func (db *DB) Open(ctx context.Context, name inbox.Name) (_ inbox.Partition, state inbox.State, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p, args := &partition{db: db, noted: record.NoOffset}, []any{name.Group, name.Topic, name.TopicID, name.Partition}
	read := func() error {
		return db.Pool.QueryRowContext(ctx, readPartition, args...).Scan(&p.id, &p.epoch, &state.Floor, &state.End)
	}
	if err = read(); errors.Is(err, sql.ErrNoRows) {
		if err = db.write(ctx, addPartition, args...); err == nil {
			err = read()
		}
	}
	state.End = max(state.End, state.Floor)
	return p, state, db.suspect(ctx, err)
}

// write runs a statement by itself, so that a replica which freezes holds no lock.
func (db *DB) write(ctx context.Context, statement string, args ...any) error {
	_, err := db.change(ctx, statement, args...)
	return err
}

// change is write, and counts the rows.
func (db *DB) change(ctx context.Context, statement string, args ...any) (rows int64, _ error) {
	if db.config.Driver.OneWriter {
		// The database itself would let busy handlers overtake it again and again.
		if err := db.turns.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		defer db.turns.Release(1)
	}
	result, err := db.Pool.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Rewind implements inbox.Partition.
func (p *partition) Rewind(ctx context.Context, offset int64) error {
	err := p.db.transact(ctx, func(tx *sql.Tx) error {
		var epoch int64
		err := tx.QueryRowContext(ctx, `UPDATE headwater_partitions
			SET epoch = epoch + 1, floor_offset = CASE WHEN floor_offset < $3 THEN floor_offset ELSE $3 END
			WHERE id = $1 AND epoch = $2 RETURNING epoch`, p.id, p.epoch, offset).Scan(&epoch)
		if errors.Is(err, sql.ErrNoRows) {
			return errors.New("another replica has moved the partition back meanwhile")
		} else if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM headwater_inbox WHERE partition_id = $1 AND record_offset >= $2`, p.id, offset)
		}
		return err
	})
	if err == nil {
		p.epoch++
	}
	return p.db.suspect(ctx, err)
}

// Find implements inbox.Partition.
func (p *partition) Find(ctx context.Context, first, last int64) (map[int64][]byte, error) {
	// Hundreds of these follow a crash, and must not crowd the app out of the pool.
	if err := p.db.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.db.turns.Release(1)
	found, err := p.find(ctx, first, last)
	return found, p.db.suspect(ctx, err)
}

func (p *partition) find(ctx context.Context, first, last int64) (map[int64][]byte, error) {
	rows, err := p.db.Pool.QueryContext(ctx, `SELECT record_offset, effects FROM headwater_inbox
		WHERE partition_id = $1 AND record_offset BETWEEN $2 AND $3`, p.id, first, last)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	found := map[int64][]byte{}
	for rows.Next() {
		var offset int64
		var effects []byte
		if err := rows.Scan(&offset, &effects); err != nil {
			return nil, err
		}
		found[offset] = effects
	}
	return found, rows.Err()
}

// claim returns the statements that add the rows, and fail if one is there or has been.
//
// The fence comes last. A row is pruned only after the floor has passed it, so an insert that
// succeeds because the row is gone is followed by a look at a floor above it.
func (p *partition) claim(offsets []int64, effects []byte, level int) []Statement {
	d := p.db.config.Driver
	statements := []Statement{{`INSERT INTO headwater_inbox (partition_id, record_offset, effects) VALUES ($1, $2, $3)`, []any{p.id, offsets[0], effects}}}
	if len(offsets) > 1 {
		statements = append(statements, Statement{
			fmt.Sprintf(`INSERT INTO headwater_inbox (partition_id, record_offset) SELECT $2, value FROM (%s) offsets`, d.Numbers), []any{offsets[1:], p.id}})
	}
	return append(statements, Statement{d.Fence(`epoch = $2 AND floor_offset <= $3`, level), []any{p.id, p.epoch, offsets[0]}})
}
