package disk

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// purgeEvery bounds how long the files keep an entry that has been deleted. Pebble by itself rewrites only the ranges that are busy.
const purgeEvery = 3 * 24 * time.Hour

// purge rewrites the open databases that are due. The seal's time says when that was last done.
func (d *directory) purge(ctx context.Context, now time.Time) {
	d.open.Range(func(key, _ any) bool {
		v := key.(*database)
		seal := filepath.Join(v.dir, sealName)
		if info, err := os.Stat(seal); err == nil && now.Sub(info.ModTime()) >= purgeEvery && v.compact(ctx) {
			// If that fails, it is only done again.
			_ = os.Chtimes(seal, now, now)
		}
		return ctx.Err() == nil
	})
}

// compact gives way to Close. Damage is reported as ever.
func (v *database) compact(ctx context.Context) (done bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.used, cancel)()
	_ = v.use(func() error {
		done = v.db.Compact(ctx, []byte{0}, []byte{0xff}, true) == nil
		return nil
	})
	return done
}

// deleting is the usual cleaner of obsolete files. From the one further down it gets only the mark of needing their
// contents, without which Pebble keeps its old logs in order to write over them.
type deleting struct {
	pebble.DeleteCleaner
	noRecycling
}

type noRecycling struct{ pebble.ArchiveCleaner }
