// Package disk keeps a listener's state on local disk, for state larger than memory.
//
//	var Module = listener.For(New,
//		listener.Group("checker"),
//		listener.Topics("events"),
//		state.KeepMap[Tag, Goods]("goods"),
//		disk.State(),
//		...
//	)
//
// Kafka's changelog stays the truth, and the disk is a copy with a checkpoint. A restart
// reads only what has been written since. A directory that is missing, stale or damaged is
// rebuilt, so the option can be added or removed at any time.
//
// It is a package of its own so that only its users link Pebble.
package disk

import (
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/state/disk"
	"github.com/headwater/headwater/listener"
)

// State keeps all of the listener's values, maps, windows and timers under STATE_DIR,
// with STATE_CACHE_BYTES of them in memory. Each replica needs a directory of its own.
//
// As an option of state.ReadTable, it does the same for that table.
//
// Handlers stay as they are, but each read decodes its value. If the disk fails or the
// partition is lost meanwhile, a read panics rather than make up an answer, and the record
// is handled again. So read state on the handler's own goroutine, where that is recovered.
func State() listener.Option {
	return topology.Option(func(d *topology.Declaration) { d.Disk = disk.Open })
}
