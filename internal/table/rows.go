package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/store/changelog"
)

// The rows of all partitions share one store, since only the producers know which has a key.
// docs/architecture.md has the format.
const (
	rowStore = "row"
	// rowPrefix tells an empty value from a missing one.
	rowPrefix = "1"
)

var positionsKey = store.Key{Store: changelog.Internal + "positions"}

func rowKey(key []byte) store.Key { return store.Key{Store: rowStore, Record: string(key)} }

// positions say what the rows reflect, and are written with them.
type positions struct {
	// Next has each partition's first offset that is not read yet.
	Next []int64 `json:"next"`
	// Since is a time before which no tombstone was written that the rows lack.
	Since time.Time `json:"since"`
}

func (t *Table) provider() (store.Provider, error) {
	if t.declared.Disk == nil {
		return store.InMemory{}, nil
	} else if t.StateDir == "" {
		return nil, errors.New("STATE_DIR: required, because a table is on disk and this user has no cache directory")
	}
	home, _ := plan.SplitTopic(t.declared.Topic)
	dir := filepath.Join(t.StateDir, "@tables", home+"@"+t.topic)
	provider, err := t.declared.Disk(store.DiskSettings{Dir: dir, CacheBytes: t.CacheBytes, Partitions: 1, Log: t.Log, Opened: func(bool) {}})
	if err != nil {
		return nil, fmt.Errorf("STATE_DIR: %w", err)
	}
	return provider, nil
}

// open returns the rows that an earlier run has left, if reading on from there gives the true
// table, and else none.
func open(ctx context.Context, provider store.Provider, log store.Changelog, bounds []kafka.Bounds, damaged func(error)) (store.Store, positions, error) {
	// The store's own checkpoint stays at 0, far from this end. So it goes by its age alone.
	log.High = 1 << 62
	rows, _, err := provider.Open(ctx, 0, log, damaged)
	if err != nil {
		return nil, positions{}, err
	}
	var at positions
	stored, err := rows.Get(positionsKey)
	if stored.Data == nil && err == nil {
		return rows, positions{Since: log.Now}, nil
	}
	fits := err == nil && json.Unmarshal(stored.Data, &at) == nil && len(at.Next) <= len(bounds)
	for i := 0; fits && i < len(at.Next); i++ {
		fits = bounds[i].Low <= at.Next[i] && at.Next[i] <= bounds[i].High
	}
	if fits {
		return rows, at, nil
	} else if err := rows.Close(); err != nil {
		return nil, at, err
	}
	// Nothing is young enough for this.
	log.TombstonesLast = -time.Hour
	rows, _, err = provider.Open(ctx, 0, log, damaged)
	return rows, positions{Since: log.Now}, err
}

// apply stores batches together with the positions after them.
func (t *Table) apply(batches []kafka.Batch) error {
	var changes []*record.Out
	put := func(k store.Key, data []byte) {
		changes = append(changes, &record.Out{Key: k.Bytes(), Value: data, Change: true})
		t.rows.Put(k, store.Value{Data: data, Change: changes[len(changes)-1]})
	}
	t.mu.Lock()
	for _, b := range batches {
		if b.First() < t.at.Next[b.Partition] {
			t.mu.Unlock()
			return fmt.Errorf("partition %s was truncated or recreated; the next start reads it anew", b.TopicPartition)
		}
		for _, r := range b.Records {
			if r.Key != nil && r.Value == nil {
				put(rowKey(r.Key), nil)
			} else if r.Key != nil {
				put(rowKey(r.Key), append([]byte(rowPrefix), r.Value...))
			}
		}
		t.at.Next[b.Partition] = b.Next
	}
	// Numbers and a time always encode.
	data, _ := json.Marshal(t.at)
	put(positionsKey, data)
	t.mu.Unlock()
	t.rows.Committed(changes, t.at.Since)
	return nil
}
