package plan

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/state/store"
)

// Table is a compacted topic that every replica reads whole.
type Table struct {
	// Topic is as declared, once its name is expanded.
	Topic string
	// Disk is nil to keep it in memory.
	Disk    func(store.DiskSettings) (store.Provider, error)
	Formats Formats
	Keys    TableKeys
	// RowsExpire allows a topic with a finite retention.
	RowsExpire bool
	// Get waits until the table is loaded and, in a handler, has caught up. It returns nil for a key with no value. The app sets it.
	Get func(ctx context.Context, key []byte) ([]byte, error)

	// History, unless 0, is how long it keeps the versions that were replaced. Time then says when it has all up to a time.
	History time.Duration
	Time    *TimeOrder
	// At is Get as of a time, and waits until the table has got that far.
	At func(ctx context.Context, key []byte, at time.Time) ([]byte, error)
}

// CompactionLag is the property that keeps a topic's versions for a while.
const CompactionLag = "min.compaction.lag.ms"

// ErrNoHistory is in the error of a look-up as of a time that is too long ago.
var ErrNoHistory error = failure.New(failure.Permanent, errors.New("the time is too long ago"))

// TableKeys is how a table reads its records' keys.
type TableKeys struct {
	// Name changes whenever the results of Read may.
	Name string
	// Read, unless nil, returns the same bytes for all spellings of a key.
	Read func(at codec.Place, key []byte) ([]byte, error)
	// Text is set if they are strings, which any bytes would pass for.
	Text bool
}
