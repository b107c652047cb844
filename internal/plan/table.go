package plan

import (
	"context"

	"github.com/headwater/headwater/internal/store"
)

// Table is a compacted topic that every replica reads whole.
type Table struct {
	// Topic is as declared, once its name is expanded.
	Topic string
	// Disk is nil to keep it in memory.
	Disk    func(store.DiskSettings) (store.Provider, error)
	Formats Formats
	// RowsExpire allows a topic with a finite retention.
	RowsExpire bool
	// Get waits until the table is loaded and, in a handler, has caught up. It returns nil for a key with no value. The app sets it.
	Get func(ctx context.Context, key []byte) ([]byte, error)
}
