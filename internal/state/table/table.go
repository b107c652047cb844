// Package table keeps a copy of a compacted topic, for lookups by key. It joins no group: every
// replica reads every partition.
package table

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/wait"
)

// Settings are the same for all tables of an app.
type Settings struct {
	StateDir   string
	CacheBytes int
	Log        *zap.Logger
	Clock      clock.Clock
}

// Table is safe for concurrent use.
type Table struct {
	Settings
	declared *plan.Table
	cluster  *cluster.Cluster
	// changes is the values' format, if they are changes to a database's rows.
	changes topology.Changes
	// topic is its full name.
	topic string
	// loaded closes once it has all that the topic held at the start, and ended when Run has.
	loaded, ended chan struct{}

	// current is the [clock.Sequence] before which no committed row is missing, and wanted the latest
	// that a look-up has waited for, which it tells by asked.
	current, wanted atomic.Uint64
	asked           chan struct{}
	// currentAt is the time in nanoseconds that goes with current.
	currentAt atomic.Int64
	// writing keeps the changes in order on their way to the disk.
	writing sync.Mutex

	mu sync.RWMutex
	// rows is nil outside Run.
	rows store.Store
	at   positions
	// waiters are in no order.
	waiters []*waiter
	// topicID is as it was first found, and leaders has the latest epoch of each partition.
	topicID string
	leaders []record.LeaderEpoch
	// changed closes with the next change, and grown has new partitions started.
	changed chan struct{}
	grown   wait.Interrupt
}

// New prepares a table whose topic is declared on the clusters.
func New(declared *plan.Table, clusters *cluster.Set, s Settings) *Table {
	t := &Table{
		Settings: s, declared: declared, cluster: clusters.Of(declared.Topic), topic: clusters.Topic(declared.Topic).Name,
		loaded: make(chan struct{}), ended: make(chan struct{}), asked: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	t.changes, _ = declared.Formats.Value.(topology.Changes)
	t.Log, declared.Get, declared.At = s.Log.With(zap.String("table", t.topic)), t.get, t.getAt
	return t
}

// Ready returns nil once the table is loaded.
func (t *Table) Ready() error {
	select {
	case <-t.loaded:
		return nil
	default:
		return fmt.Errorf("table %s is loading", t.topic)
	}
}

// Await waits until the table is loaded.
func (t *Table) Await(ctx context.Context) error {
	if t.Ready() == nil {
		return nil
	}
	select {
	case <-t.loaded:
		return nil
	case <-t.ended:
		return errStopped
	case <-ctx.Done():
		return fmt.Errorf("waiting for table %s to load: %w", t.topic, ctx.Err())
	}
}

var errStopped = errors.New("the app has stopped")

func (t *Table) get(ctx context.Context, key []byte) ([]byte, error) {
	if err := t.Await(ctx); err != nil {
		return nil, err
	}
	if c := call.From(ctx); c != nil && !t.awaitCurrent(ctx, c.Fetched) {
		return nil, fmt.Errorf("waiting for table %s to catch up: %w", t.topic, ctx.Err())
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.rows == nil {
		return nil, failure.New(failure.Unavailable, errStopped)
	}
	row, err := t.rows.Get(rowKey(key))
	if err != nil {
		return nil, t.diskError(err)
	}
	value, err := t.valueOf(row.Data)
	if err != nil {
		return nil, fmt.Errorf("decoding the value of key %.100q in table %s: %w", key, t.topic, err)
	} else if value == nil {
		return nil, t.checkMissing(key)
	}
	return value, nil
}

func (t *Table) diskError(err error) error {
	return failure.New(failure.Unavailable, fmt.Errorf("reading table %s from disk: %w", t.topic, err))
}

func (t *Table) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

// await reports whether done, which gets the lock, has come to hold before ctx ended.
func (t *Table) await(ctx context.Context, done func() bool) bool {
	for {
		t.mu.RLock()
		holds, changed := done(), t.changed
		t.mu.RUnlock()
		if holds {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
