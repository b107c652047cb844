package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/record"
)

// partition implements inbox.Partition.
type partition struct {
	db *DB
	// id is that of its row in headwater_partitions. Its checkpoint is another row there, in which
	// the partition's number is negative, the floor is the checkpoint's offset, and the epoch its number.
	id, checkpointID int64
	// epoch counts the rewinds and exclusions. Whoever has opened the partition before one can change it no more.
	epoch int64
	owner Owner
	// noted is the last commit that was passed on for pruning. It needs the database's lock.
	noted int64
	checkpoints
	line line
}

const (
	named = `p.group_name = $1 AND p.topic = $2 AND p.topic_id = $3 AND p.partition_number = $4`

	readPartition = `SELECT p.id, p.epoch, p.floor_offset, c.id, c.epoch, c.floor_offset,
		coalesce((SELECT max(record_offset) + 1 FROM headwater_inbox WHERE partition_id = p.id), 0),
		c.epoch > 0 OR EXISTS (SELECT 1 FROM headwater_partitions WHERE group_name = $1 AND partition_number < 0 AND epoch > 0)
		FROM headwater_partitions p JOIN headwater_partitions c
		ON c.group_name = p.group_name AND c.topic = p.topic AND c.topic_id = p.topic_id AND c.partition_number = -1 - p.partition_number
		WHERE ` + named
	addPartition = `INSERT INTO headwater_partitions (group_name, topic, topic_id, partition_number)
		VALUES ($1, $2, $3, $4), ($1, $2, $3, -1 - $4) ON CONFLICT DO NOTHING`
)

// Open implements inbox.Inbox.
func (db *DB) Open(ctx context.Context, name inbox.Name) (_ inbox.Partition, state inbox.State, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p, args := &partition{db: db, noted: record.NoOffset}, []any{db.config.GroupPrefix + name.Group, name.Topic, name.TopicID, name.Partition}
	read := func() error {
		return db.Pool.QueryRowContext(ctx, readPartition, args...).Scan(&p.id, &p.epoch, &state.Floor, &p.checkpointID, &state.Checkpoint, &state.Reached, &state.End, &state.KnowsGroup)
	}
	if err = read(); errors.Is(err, sql.ErrNoRows) {
		if err = db.write(ctx, addPartition, args...); err == nil {
			err = read()
		}
	}
	p.number, p.reached = state.Checkpoint, state.Reached
	p.owner = Owner{Name: int64(xxhash.Sum64String(fmt.Sprintln(args...)) >> 24), Number: state.Checkpoint}
	state.Reached = max(state.Reached, state.Floor)
	state.End = max(state.End, state.Reached)
	_, state.Relay = db.relays.Load(name.Group)
	return p, state, db.suspect(ctx, err)
}

// write runs a statement by itself, so that a replica which freezes holds no lock.
func (db *DB) write(ctx context.Context, statement string, args ...any) error {
	_, err := db.change(ctx, statement, args...)
	return err
}

// change is write, and counts the rows.
func (db *DB) change(ctx context.Context, statement string, args ...any) (rows int64, _ error) {
	if err := db.lock(ctx); err != nil {
		return 0, err
	}
	defer db.unlock()
	conn, err := db.Pool.Conn(ctx)
	// The server may have no room for another connection. A handler gives one back with its turn.
	if !db.config.Driver.OneWriter && db.classify(err) == Outage && db.Pool.Stats().OpenConnections > 0 && db.turns.acquire(ctx) == nil {
		defer db.turns.release()
		conn, err = db.Pool.Conn(ctx)
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	result, err := conn.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Rewind implements inbox.Partition.
func (p *partition) Rewind(ctx context.Context, offset int64) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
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
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE headwater_partitions SET floor_offset = $2 WHERE id = $1 AND floor_offset > $2`, p.checkpointID, offset)
		}
		return err
	})
	if err == nil {
		p.epoch, p.reached = p.epoch+1, min(p.reached, offset)
	}
	return p.db.suspect(ctx, err)
}

// Find implements inbox.Partition.
func (p *partition) Find(ctx context.Context, first, last int64) (map[int64][]byte, error) {
	// Hundreds of these follow a crash, and must not crowd the app out of the pool.
	if err := p.db.turns.acquire(ctx); err != nil {
		return nil, err
	}
	defer p.db.turns.release()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var offset int64
	var effects []byte
	found := map[int64][]byte{}
	err := p.db.each(ctx, Statement{`SELECT record_offset, effects FROM headwater_inbox WHERE partition_id = $1 AND record_offset BETWEEN $2 AND $3`,
		[]any{p.id, first, last}}, func() { found[offset] = effects; p.seen(offset) }, &offset, &effects)
	return found, p.db.suspect(ctx, err)
}

// each runs a query, and scans each row before it calls visit.
func (db *DB) each(ctx context.Context, query Statement, visit func(), into ...any) error {
	rows, err := db.Pool.QueryContext(ctx, query.SQL, query.Args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// claim returns the statements that add the rows, and fail if one is there or has been.
//
// The fence comes last. A row is pruned only after the floor has passed it, so an insert that
// succeeds because the row is gone is followed by a look at a floor above it.
func (p *partition) claim(offsets []int64, effects []byte, level int, known witness) []Statement {
	d := p.db.config.Driver
	statements := []Statement{{`INSERT INTO headwater_inbox (partition_id, record_offset, effects) VALUES ($1, $2, $3)`, []any{p.id, offsets[0], effects}}}
	if len(offsets) > 1 {
		statements = append(statements, Statement{
			fmt.Sprintf(`INSERT INTO headwater_inbox (partition_id, record_offset) SELECT $2, value FROM (%s) offsets`, d.Numbers), []any{d.List(offsets[1:]), p.id}})
	}
	return append(statements, p.fence(offsets[0], level, known))
}

func (p *partition) fence(first int64, level int, known witness) Statement {
	// A database that has gone back must get its missing rows first, or a key's would be out of order.
	condition := `epoch = $2 AND floor_offset <= $3 AND (SELECT c.epoch FROM headwater_partitions c WHERE c.id = $4) >= $5`
	args := []any{p.id, p.epoch, first, p.checkpointID, known.number}
	if known.row != record.NoOffset && known.connects != p.db.connects.Load() {
		condition += ` AND (floor_offset > $6 OR EXISTS (SELECT 1 FROM headwater_inbox WHERE partition_id = $1 AND record_offset = $6))`
		args = append(args, known.row)
	}
	return Statement{p.db.config.Driver.Fence(condition, level), args}
}
