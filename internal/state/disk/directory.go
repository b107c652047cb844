// Package disk keeps state on local disk, in one Pebble database for each partition, or in one for
// all where they are many. A database only ever holds what Kafka has committed.
//
// Only state/disk imports it, so that other services do not link Pebble.
package disk

import (
	"cmp"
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

	"github.com/headwater/headwater/internal/state/store"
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
	shared *shared
	// places are by partition. Each holds, while it is free, the time since when.
	places []chan time.Time

	// open has the databases that are, as its keys.
	open sync.Map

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
	d := &directory{DiskSettings: s, fs: vfs.Default, lock: lock, blocks: pebble.NewCache(int64(s.CacheBytes)), files: pebble.NewFileCache(4, 800)}
	d.shared = &shared{disk: d, turn: make(chan struct{}, 1), unusedSince: time.Now(), sections: map[*section]func(error){}}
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
				d.purge(ctx, now)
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
	db, at, err := d.openPartition(ctx, partition, log, damaged)
	if err != nil {
		return nil, 0, err
	}
	if d.Opened(at != checkpoint{}); at == (checkpoint{}) {
		at = checkpoint{Topic: log.TopicID, Offset: log.Low, Since: log.Now}
	}
	return &partitionStore{db: db, log: log, at: at}, at.Offset, nil
}

// openPartition waits for its last user. One that has a database of its own keeps it, however many there are.
func (d *directory) openPartition(ctx context.Context, partition int32, log store.Changelog, damaged func(error)) (committed, checkpoint, error) {
	select {
	case <-d.places[partition]:
	case <-ctx.Done():
		return nil, checkpoint{}, ctx.Err()
	}
	release := func() { d.places[partition] <- time.Now() }
	if _, err := os.Stat(filepath.Join(d.dir(partition), sealName)); err != nil && d.Partitions > maxSeparate {
		// Whatever is there is damaged, and only takes room.
		_ = remove(d.dir(partition))
		return d.shared.open(ctx, partition, log, release, damaged)
	}
	v, at, err := d.openAt(d.dir(partition), func(at checkpoint) error { return at.check(log) })
	if err != nil {
		release()
		return nil, at, err
	}
	v.release = release
	v.damaged.Store(&damaged)
	return v, at, nil
}

// openAt gives an empty database, with a zero checkpoint, in place of one that is missing,
// damaged or refused by check.
func (d *directory) openAt(dir string, check func(checkpoint) error) (*database, checkpoint, error) {
	v := &database{disk: d, dir: dir, release: func() {}}
	at, err := v.reopen(check)
	if err == nil {
		return d.inUse(v), at, nil
	} else if _, statErr := os.Stat(dir); statErr == nil {
		d.Log.Warn("the state on disk is of no use; rebuilding it from the changelog", zap.String("directory", dir), zap.Error(err))
	}
	v = &database{disk: d, dir: dir, release: v.release}
	if err := v.create(); err != nil {
		return nil, checkpoint{}, err
	}
	return d.inUse(v), checkpoint{}, nil
}

func (d *directory) inUse(v *database) *database {
	v.used, v.endUse = context.WithCancel(context.Background())
	d.open.Store(v, nil)
	return v
}

// sweep removes the state of partitions that have moved away for good.
func (d *directory) sweep(now time.Time) {
	err := d.shared.sweep(now)
	for partition, place := range d.places {
		select {
		case since := <-place:
			if now.Sub(since) >= keepUnused {
				err = cmp.Or(err, errors.Join(remove(d.dir(int32(partition))), d.shared.remove(int32(partition))))
			}
			place <- since
		default:
		}
	}
	if err != nil {
		d.Log.Warn("removing unused state", zap.Error(err))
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
