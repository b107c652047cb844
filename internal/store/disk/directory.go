// Package disk keeps state on local disk, in one Pebble database for each partition. A database
// only ever holds what Kafka has committed.
//
// Only state/disk imports it, so that other services do not link Pebble.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/store"
)

// keepUnused is how long a partition's directory waits for the partition to come back.
const keepUnused = time.Hour

// directory is one listener's, with a subdirectory for each partition.
type directory struct {
	store.DiskSettings
	fs     vfs.FS
	lock   io.Closer
	blocks *pebble.Cache
	files  *pebble.FileCache
	// places are by partition. Each holds, while it is free, the time since when.
	places []chan time.Time

	// abort ends the process, as when a damaged database is not closed within closePatience.
	abort         func(dir string, cause error)
	closePatience time.Duration

	stopSweeping context.CancelFunc
	sweeping     sync.WaitGroup
}

// Open takes the directory for this process.
func Open(s store.DiskSettings) (store.Provider, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := vfs.Default.Lock(filepath.Join(s.Dir, "LOCK"))
	if _, unwritable := errors.AsType[*fs.PathError](err); unwritable {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is in use; give each replica a directory of its own: %w", s.Dir, err)
	}
	d := &directory{DiskSettings: s, fs: vfs.Default, lock: lock, blocks: pebble.NewCache(int64(s.CacheBytes)), files: pebble.NewFileCache(4, 1000)}
	d.abort, d.closePatience = abort, 10*time.Second
	for i := range s.Partitions {
		d.places = append(d.places, make(chan time.Time, 1))
		d.places[i] <- time.Now()
	}
	var ctx context.Context
	ctx, d.stopSweeping = context.WithCancel(context.Background())
	d.sweeping.Go(func() {
		for ticks := time.Tick(keepUnused / 6); ; {
			select {
			case now := <-ticks:
				d.sweep(now)
			case <-ctx.Done():
				return
			}
		}
	})
	return d, nil
}

func abort(dir string, cause error) {
	unseal(dir)
	panic(fmt.Errorf("the state in %s, under STATE_DIR, cannot be kept: %w", dir, cause))
}

func (d *directory) dir(partition int32) string {
	return filepath.Join(d.Dir, strconv.Itoa(int(partition)))
}

// Open implements store.Provider.
func (d *directory) Open(ctx context.Context, partition int32, log store.Changelog, damaged func(error)) (store.Store, int64, error) {
	db, at, err := d.openDatabase(ctx, partition, log)
	if err != nil {
		return nil, 0, err
	}
	db.damaged.Store(&damaged)
	if d.Opened(at != checkpoint{}); at == (checkpoint{}) {
		at = checkpoint{Topic: log.TopicID, Offset: log.Low, Since: log.Now}
	}
	return &partitionStore{db: db, log: log, at: at}, at.Offset, nil
}

// openDatabase gives an empty one, with a zero checkpoint, in place of one that is missing,
// damaged or of no use for the log.
func (d *directory) openDatabase(ctx context.Context, partition int32, log store.Changelog) (*database, checkpoint, error) {
	select {
	case <-d.places[partition]:
	case <-ctx.Done():
		return nil, checkpoint{}, ctx.Err()
	}
	v := &database{disk: d, dir: d.dir(partition), release: func() { d.places[partition] <- time.Now() }}
	at, err := v.reopen(log)
	if err != nil {
		if _, statErr := os.Stat(v.dir); statErr == nil {
			d.Log.Warn("the state on disk is of no use; rebuilding it from the changelog", zap.String("directory", v.dir), zap.Error(err))
		}
		v = &database{disk: d, dir: v.dir, release: v.release}
		at, err = checkpoint{}, v.create()
	}
	if err != nil {
		v.release()
	}
	return v, at, err
}

// sweep removes the directories of partitions that have moved away for good.
func (d *directory) sweep(now time.Time) {
	for partition, place := range d.places {
		select {
		case since := <-place:
			if now.Sub(since) >= keepUnused {
				if err := remove(d.dir(int32(partition))); err != nil {
					d.Log.Warn("removing unused state", zap.Error(err))
				}
			}
			place <- since
		default:
		}
	}
}

// Full implements store.Provider. Pebble cannot go on once a write has failed, so a reserve is
// kept for what is under way and for compaction.
func (d *directory) Full() error {
	usage, err := d.fs.GetDiskUsage(d.Dir)
	if reserve := min(256<<20, usage.TotalBytes/10); err == nil && usage.AvailBytes < reserve {
		return fmt.Errorf("%s has %d MiB free, and needs %d", d.Dir, usage.AvailBytes>>20, reserve>>20)
	}
	return nil
}

// Close implements store.Provider.
func (d *directory) Close() error {
	d.stopSweeping()
	d.sweeping.Wait()
	d.files.Unref()
	d.blocks.Unref()
	return d.lock.Close()
}
