package sqldb

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.uber.org/zap"
)

const ownersInterval = 2 * time.Second

// Own implements inbox.Partition.
func (p *partition) Own(ctx context.Context, floor, checkpoint int64) error {
	db, number := p.db, max(checkpoint, p.witness().number)+1
	// The checkpoint comes first, because it makes sure of the rows below that floor.
	if err := p.checkpoint(ctx, floor, number); err != nil {
		return err
	} else if err := p.raiseFloor(ctx, floor); err != nil {
		return db.suspect(ctx, err)
	}
	p.Committed(floor)
	db.mu.Lock()
	defer db.mu.Unlock()
	p.owner.Number = number
	return nil
}

// Watch implements inbox.Partition.
func (p *partition) Watch(ctx context.Context, stale func()) {
	db := p.db
	db.mu.Lock()
	defer db.mu.Unlock()
	db.owned[p] = stale
	context.AfterFunc(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		delete(db.owned, p)
	})
}

// watchOwners finds the stale partitions, which may have no record to show it, and frees the locks of frozen replicas.
func (db *DB) watchOwners(ctx context.Context) {
	db.mu.Lock()
	var ids, names, numbers []int64
	owned, known := maps.Clone(db.owned), map[*partition]int64{}
	for p := range owned {
		ids, names, numbers = append(ids, p.id, p.checkpointID), append(names, p.owner.Name), append(numbers, p.owner.Number)
		known[p] = p.witness().number
	}
	db.mu.Unlock()
	if len(owned) == 0 || db.Down() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var id, epoch int64
	d, epochs := db.config.Driver, map[int64]int64{}
	err := db.each(ctx, Statement{`SELECT id, epoch FROM headwater_partitions WHERE id IN (` + d.Numbers + `)`, []any{d.List(ids)}}, func() { epochs[id] = epoch }, &id, &epoch)
	for p, stale := range owned {
		if err == nil && (epochs[p.id] != p.epoch || epochs[p.checkpointID] < known[p]) {
			stale()
		}
	}
	if err == nil && d.EndFormer != "" {
		var ended int64
		if ended, err = db.change(ctx, d.EndFormer, d.List(names), d.List(numbers)); ended > 0 {
			db.config.Log.Warn("ended idle transactions of replicas that have lost their partitions", zap.Int64("transactions", ended))
		}
	}
	if db.suspect(ctx, err) != nil && !db.Down() && !errors.Is(ctx.Err(), context.Canceled) {
		db.config.Log.Warn("checking the partitions in the database", zap.Error(err))
	}
}
