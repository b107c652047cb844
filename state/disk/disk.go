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
//
// # Limits
//
//   - A directory is rebuilt if it is in another format, is of a changelog that has been deleted or
//     truncated, or is behind and older than half the topic's delete.retention.ms, because
//     compaction may have dropped deletions that it lacks. Damage that a read finds starts a
//     rebuild then.
//   - Up to 64 partitions get a database each. More share one, and damage to it rebuilds them all.
//   - A partition that has moved away is removed after an hour. With less than 256 MiB free, or a
//     tenth of a small disk, the listener pauses until there is room. A write that still fails ends
//     the process.
//   - The first Map.Len after a hand-over reads the key's whole map. The count is then kept, for up
//     to 16,384 maps of a partition that have 32 entries or more.
//   - Each key with a wall-clock timer has its next time in memory.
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
