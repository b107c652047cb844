package sqldb

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.uber.org/zap"
)

const (
	pruneInterval = 2 * time.Second

	// In a database that has gone back, the floor stays below the missing rows.
	raiseFloor = `UPDATE headwater_partitions SET floor_offset = $3 WHERE id = $1 AND epoch = $2 AND floor_offset < $3
		AND (SELECT c.epoch FROM headwater_partitions c WHERE c.id = $4) >= $5`
	// Each statement takes a bounded share, because a stuck key can have kept millions of rows.
	deleteRows = `DELETE FROM headwater_inbox WHERE partition_id = $1
		AND record_offset < (SELECT floor_offset FROM headwater_partitions WHERE id = $1)
		AND record_offset < (SELECT min(record_offset) + 20000 FROM headwater_inbox WHERE partition_id = $1)`
)

// Committed implements inbox.Partition.
func (p *partition) Committed(offset int64) {
	p.db.mu.Lock()
	defer p.db.mu.Unlock()
	if offset > p.noted {
		p.noted, p.db.unpruned[p] = offset, offset
	}
}

// prune leaves what fails for the next time. The floors come first, since a shutdown may cut it short.
func (db *DB) prune(ctx context.Context) {
	db.mu.Lock()
	due := maps.Clone(db.unpruned)
	db.mu.Unlock()
	for _, step := range []func(*partition, context.Context, int64) error{(*partition).raiseFloor, (*partition).deleteRows} {
		for p, commit := range due {
			if db.Down() || ctx.Err() != nil {
				return
			} else if err := db.suspect(ctx, step(p, ctx, commit)); err != nil {
				if delete(due, p); !errors.Is(ctx.Err(), context.Canceled) {
					db.config.Log.Warn("pruning the inbox", zap.Error(err))
				}
			}
		}
	}
}

func (p *partition) raiseFloor(ctx context.Context, commit int64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return p.db.write(ctx, raiseFloor, p.id, p.epoch, commit, p.checkpointID, p.witness().number)
}

func (p *partition) deleteRows(ctx context.Context, commit int64) error {
	for {
		step, cancel := context.WithTimeout(ctx, patience)
		rows, err := p.db.change(step, deleteRows, p.id)
		if cancel(); err != nil {
			return err
		} else if rows == 0 {
			break
		}
		p.db.metrics.pruned.Add(float64(rows))
	}
	p.db.mu.Lock()
	defer p.db.mu.Unlock()
	if p.db.unpruned[p] == commit {
		delete(p.db.unpruned, p)
	}
	return nil
}
