package shelf

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
)

// DiskSettings say where and how one listener keeps its volumes.
type DiskSettings struct {
	Dir        string
	CacheBytes int
	// Partitions is how many volumes may come to share the cache.
	Partitions int
	Log        *zap.Logger
}

// Disk holds the volumes of one listener.
type Disk interface {
	// Open returns a partition's volume with its checkpoint, once the last user has
	// closed it. One that is missing, damaged or of no use for the log comes back
	// empty, with a zero checkpoint. Damage that is found later goes to damaged, from
	// any goroutine, and the next Open starts afresh.
	Open(ctx context.Context, partition int32, log Log, damaged func(error)) (Volume, Checkpoint, error)
	// Close follows that of all volumes.
	Close() error
}

// Volume is one partition's committed state. It is safe for concurrent use, and
// calls after Close fail.
type Volume interface {
	// Get returns nil for a missing entry.
	Get(key string) ([]byte, error)
	// Scan returns up to limit entries in [from, to).
	Scan(from, to string, limit int) ([]Entry, error)
	// Write stores all of it or nothing. A crash may take back the latest writes.
	Write([]Entry, Checkpoint) error
	Close() error
}

// Checkpoint says that a volume has every change below Offset.
type Checkpoint struct {
	// Topic is the changelog's id, which a topic of the same name does not share.
	Topic  string `json:"topic"`
	Offset int64  `json:"offset"`
	// Since is a time when Kafka had yet to drop, or to start the countdown for, any
	// deletion that the volume lacks.
	Since time.Time `json:"since"`
}

// Log is a changelog partition as it is Now.
type Log struct {
	Topic     string
	Low, High int64
	// DeletionsLast is how long compaction keeps a tombstone.
	DeletionsLast time.Duration
	Now           time.Time
}

// Check returns why reading the log from the checkpoint might not give the true
// state, or nil.
func (c Checkpoint) Check(log Log) error {
	switch age := log.Now.Sub(c.Since).Abs(); {
	case c.Topic == "" || c.Topic != log.Topic:
		return errors.New("it belongs to another changelog topic of this name")
	case c.Offset < log.Low || c.Offset > log.High:
		return fmt.Errorf("it is at offset %d, and the changelog spans %d to %d", c.Offset, log.Low, log.High)
	case log.High-c.Offset <= 1:
		// All that follows is the marker of its own last transaction.
		return nil
	case age > log.DeletionsLast/2:
		// The other half is for reading the tail, and for clocks that disagree.
		return fmt.Errorf("it is %v old, so compaction may have dropped deletions that it lacks (delete.retention.ms is %v)", age.Round(time.Second), log.DeletionsLast)
	}
	return nil
}
