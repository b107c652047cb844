package disk

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// syncEvery bounds how far the writes that a crash takes back reach before the last one.
const syncEvery = 10 * time.Second

var errClosed = errors.New("the partition has been given up")

// entry is a changelog key with its value, which is nil to delete it.
type entry struct {
	Key   string
	Value []byte
	// Until, unless empty, deletes the keys from Key up to it.
	Until string
	// Dead is set by a scan, to the steps that it took in vain since the entry before.
	Dead int
}

// scanned is the result of a scan.
type scanned struct {
	entries []entry
	// dead is as an entry's, for what follows the last.
	dead int
}

// committed is one partition's committed state, in a [database] or a [section] of one.
type committed interface {
	Get(key string) ([]byte, error)
	Scan(limit int, parts ...span) (scanned, error)
	Write([]entry, checkpoint) error
	Close() error
}

// database is one of Pebble's. It is safe for concurrent use, and calls
// after Close fail.
type database struct {
	disk    *directory
	dir     string
	release func()
	// damaged is set once the database has a user, and cleared when that has been told.
	damaged atomic.Pointer[func(error)]
	// damage is the latest that was found.
	damage atomic.Pointer[error]

	// used ends as Close begins.
	used   context.Context
	endUse context.CancelFunc

	writing sync.Mutex
	writes  int64
	synced  time.Time

	// mu is held for reading by every call, so that Close overlaps none.
	mu sync.RWMutex
	db *pebble.DB
}

// fail notes damage.
func (v *database) fail(err error) {
	unseal(v.dir)
	v.damage.Store(&err)
	if damaged := v.damaged.Swap(nil); damaged != nil {
		(*damaged)(err)
	}
}

func (v *database) use(do func() error) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.db == nil {
		return errClosed
	}
	err := do()
	if err != nil {
		v.fail(err)
	}
	return err
}

// Get returns nil for a missing entry.
func (v *database) Get(key string) (value []byte, err error) {
	err = v.use(func() error {
		found, closer, err := v.db.Get([]byte(key))
		if errors.Is(err, pebble.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		value = bytes.Clone(found)
		return closer.Close()
	})
	return value, err
}

// Scan returns up to limit entries in the parts, which are in order.
func (v *database) Scan(limit int, parts ...span) (found scanned, err error) {
	if len(parts) == 0 {
		return found, nil
	}
	err = v.use(func() error {
		it, err := v.db.NewIter(&pebble.IterOptions{LowerBound: []byte(parts[0].from), UpperBound: []byte(parts[0].to)})
		if err != nil {
			return err
		}
		counted := 0
		steps := func() (n int) {
			stats := it.Stats()
			n = stats.ForwardSeekCount[pebble.InternalIterCall] + stats.ForwardStepCount[pebble.InternalIterCall] - counted
			counted += n
			return n
		}
		// Moving the iterator forgets its error.
		for i := 0; i < len(parts) && len(found.entries) < limit && it.Error() == nil; i++ {
			if i > 0 {
				it.SetBounds([]byte(parts[i].from), []byte(parts[i].to))
			}
			// A prefix is a whole key here. NextPrefix seeks past the old versions of a busy one.
			for more := it.First(); more; more = len(found.entries) < limit && it.NextPrefix() {
				found.entries = append(found.entries, entry{Key: string(it.Key()), Value: bytes.Clone(it.Value()), Dead: steps() - 1})
			}
		}
		found.dead = steps()
		return it.Close()
	})
	return found, err
}

// Write stores all of it or nothing. A crash may take back the latest writes.
func (v *database) Write(entries []entry, at checkpoint) error {
	return v.use(func() error {
		v.writing.Lock()
		defer v.writing.Unlock()
		batch := v.db.NewBatch()
		err := v.putCheckpoint(batch, at)
		for _, e := range entries {
			if e.Until != "" {
				err = errors.Join(err, batch.DeleteRange([]byte(e.Key), []byte(e.Until), nil))
			} else if e.Value == nil {
				err = errors.Join(err, batch.Delete([]byte(e.Key), nil))
			} else {
				err = errors.Join(err, batch.Set([]byte(e.Key), e.Value, nil))
			}
		}
		// Kafka has it all, so only the time of the next restore is at stake.
		options := pebble.NoSync
		if v.synced.IsZero() {
			v.synced = time.Now()
		} else if time.Since(v.synced) > syncEvery {
			options, v.synced = pebble.Sync, time.Now()
		}
		if err == nil {
			err = batch.Commit(options)
		}
		return errors.Join(err, batch.Close())
	})
}

// abortIfStuck is for closing after damage. Where Pebble cannot flush it tries without end, and a
// write waits for it. Nothing can then be closed or rebuilt, so the process must end.
func (v *database) abortIfStuck() (closed func() bool) {
	damage := v.damage.Load()
	if damage == nil {
		return func() bool { return true }
	}
	return time.AfterFunc(v.disk.closePatience, func() { v.disk.abort(v.dir, *damage) }).Stop
}

// Close follows any damage.
func (v *database) Close() error {
	defer v.abortIfStuck()()
	v.disk.open.Delete(v)
	v.endUse()
	v.mu.Lock()
	defer v.mu.Unlock()
	defer v.release()
	db := v.db
	v.db = nil
	return db.Close()
}
