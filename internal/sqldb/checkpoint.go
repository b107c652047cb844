package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/record"
)

// maxUnchecked bounds the rows that a checkpoint looks for. A database loses the latest first.
const maxUnchecked = 20_000

// checkpoints is what an owner knows that the database has had.
type checkpoints struct {
	mu sync.Mutex
	// number and reached are those of the last checkpoint.
	number, reached int64
	// unchecked has the rows that were written or found since, and seenRows counts all.
	unchecked []int64
	seenRows  int
	// connects is the database's count at that checkpoint.
	connects int64
}

// witness is the latest checkpoint and row, if any, that the database must have.
type witness struct{ number, row, connects int64 }

func (c *checkpoints) witness() witness {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := witness{c.number, record.NoOffset, c.connects}
	if len(c.unchecked) > 0 {
		w.row = c.unchecked[len(c.unchecked)-1]
	}
	return w
}

func (c *checkpoints) seen(offsets ...int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unchecked, c.seenRows = append(c.unchecked, offsets...), c.seenRows+len(offsets); len(c.unchecked) > maxUnchecked {
		c.unchecked = slices.Clone(c.unchecked[len(c.unchecked)-maxUnchecked/2:])
	}
}

// It is one statement, so that no failover can come between the look and the checkpoint.
const addCheckpoint = `UPDATE headwater_partitions
	SET epoch = CASE WHEN epoch < $2 THEN $2 ELSE epoch END, floor_offset = CASE WHEN floor_offset < $3 THEN $3 ELSE floor_offset END
	WHERE id = $4 AND epoch >= $5 AND EXISTS (SELECT 1 FROM headwater_partitions p WHERE p.id = $6 AND p.epoch = $7 AND NOT EXISTS (
		SELECT value FROM (%s) offsets WHERE value >= p.floor_offset
		EXCEPT SELECT record_offset FROM headwater_inbox WHERE partition_id = $6 AND record_offset BETWEEN $8 AND $9))`

// Checkpoint implements inbox.Partition.
func (p *partition) Checkpoint(ctx context.Context, offset int64, force bool) (int64, error) {
	p.mu.Lock()
	number, changed := p.number, len(p.unchecked) > 0 || offset > p.reached
	p.mu.Unlock()
	if !changed && !force {
		return number, nil
	}
	return number + 1, p.checkpoint(ctx, offset, number+1)
}

func (p *partition) checkpoint(ctx context.Context, offset, number int64) error {
	if p.db.Down() {
		return errors.New("the database is down")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p.mu.Lock()
	// The list is never empty, and no floor is below its first.
	last, rows, seen := p.number, append([]int64{record.NoOffset}, p.unchecked...), p.seenRows
	p.mu.Unlock()
	d, connects := p.db.config.Driver, p.db.connects.Load()
	changed, err := p.db.change(ctx, fmt.Sprintf(addCheckpoint, d.Numbers),
		d.List(rows), number, offset, p.checkpointID, last, p.id, p.epoch, slices.Min(rows[min(1, len(rows)-1):]), slices.Max(rows))
	if err != nil {
		return p.db.suspect(ctx, err)
	} else if changed == 0 {
		return inbox.ErrStale
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.number, p.reached, p.connects = number, max(p.reached, offset), connects
	p.unchecked = slices.Delete(p.unchecked, 0, max(0, len(p.unchecked)-(p.seenRows-seen)))
	return nil
}

// Check implements inbox.Partition.
func (p *partition) Check(ctx context.Context) error {
	if err := p.db.turns.acquire(ctx); err != nil {
		return err
	}
	defer p.db.turns.release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var epoch int64
	err := p.db.each(ctx, Statement{`SELECT epoch FROM headwater_partitions WHERE id = $1`, []any{p.id}}, func() {}, &epoch)
	if err == nil && epoch != p.epoch {
		return inbox.ErrStale
	}
	return p.db.suspect(ctx, err)
}

// Exclude implements inbox.Partition. A transaction takes its lock before it looks at the epoch.
func (p *partition) Exclude(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	changed, err := p.db.change(ctx, `UPDATE headwater_partitions SET epoch = epoch + 1 WHERE id = $1 AND epoch = $2`, p.id, p.epoch)
	if err == nil && changed == 0 {
		return inbox.ErrStale
	} else if await := p.db.config.Driver.AwaitLocks; err == nil && await != "" {
		err = p.db.write(ctx, await, p.id)
	}
	p.epoch++
	return p.db.suspect(ctx, err)
}
