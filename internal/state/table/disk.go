package table

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// formatVersion starts the positions. A copy of any other version is read anew.
const formatVersion = "3"

var positionsKey = store.Key{Store: changelog.Internal + "positions"}

// positions say what the rows reflect, and are written with them.
type positions struct {
	// Next has each partition's first offset that is not read yet.
	Next []int64 `json:"next"`
	// Since is a time before which no tombstone was written that the rows lack.
	Since time.Time `json:"since"`
	// Formats names how the records were read. A copy that was read in another way is read anew.
	Formats   string   `json:"formats"`
	Keys      keysSeen `json:"keys"`
	Truncates []place  `json:"truncates,omitempty"`
	History   history  `json:"history,omitzero"`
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
func open(ctx context.Context, provider store.Provider, log store.Changelog, bounds []kafka.Bounds, formats string, damaged func(error)) (store.Store, positions, error) {
	// The store's own checkpoint stays at 0, far from this end. So it goes by its age alone.
	log.High = 1 << 62
	rows, _, err := provider.Open(ctx, 0, log, damaged)
	if err != nil {
		return nil, positions{}, err
	}
	var at positions
	stored, err := rows.Get(positionsKey)
	if stored.Data == nil && err == nil {
		return rows, positions{Since: log.Now, Formats: formats}, nil
	}
	data, known := bytes.CutPrefix(stored.Data, []byte(formatVersion))
	fits := err == nil && known && json.Unmarshal(data, &at) == nil && at.Formats == formats && len(at.Next) <= len(bounds)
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
	return rows, positions{Since: log.Now, Formats: formats}, err
}

// formats is short, because the positions are part of every write.
func (t *Table) formats() string {
	name := fmt.Sprintf("%s %T", t.declared.Keys.Name, t.declared.Formats.Value)
	if t.declared.History > 0 {
		name += " " + t.declared.History.String()
	}
	return strconv.FormatUint(xxhash.Sum64String(name), 16)
}
