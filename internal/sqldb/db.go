package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
)

// Config says which database to use, and how.
type Config struct {
	Driver *Driver
	URL    string
	// MaxConnections is at least 2.
	MaxConnections int
	// CreateTables is unset for a team that runs its own migrations.
	CreateTables bool
	// GroupPrefix goes before the names of the groups in the tables.
	GroupPrefix string
	// Tables are the service's own scripts, which follow Headwater's.
	Tables   []string
	Log      *zap.Logger
	Registry prometheus.Registerer
}

// DB is safe for concurrent use.
type DB struct {
	// Pool is the app's too.
	Pool    *sql.DB
	config  Config
	metrics metrics
	turns   *turns
	// writer is for a database with one. Headwater's own statements wait only for this, and so overtake the handlers in line.
	writer *semaphore.Weighted

	down     atomic.Bool
	checking singleflight.Group

	// connects counts the connections that have been made. A new one may lead to another server.
	connects atomic.Int64
	// relays has the names of the outboxes.
	relays sync.Map

	mu sync.Mutex
	// owned has the partitions that are watched, with what to call for one that is stale.
	owned map[*partition]func()
	// unpruned has the latest commit of each partition whose floor is below it.
	unpruned map[*partition]int64

	// running ends with Close.
	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New does not connect yet.
func New(c Config) (*DB, error) {
	connector, err := c.Driver.Connector(c.URL)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	// The rest is for the app's other work and for pruning. A handler that uses the pool beside its
	// transaction would otherwise wait for a connection that only handlers can give back.
	turns := c.MaxConnections - max(1, c.MaxConnections/5)
	if c.Driver.OneWriter {
		turns = 1
	}
	db := &DB{config: c, turns: newTurns(turns), writer: semaphore.NewWeighted(1), owned: map[*partition]func(){}, unpruned: map[*partition]int64{}}
	db.Pool = sql.OpenDB(counted{connector, &db.connects})
	db.Pool.SetMaxOpenConns(c.MaxConnections)
	db.Pool.SetMaxIdleConns(c.MaxConnections)
	db.Pool.SetConnMaxIdleTime(5 * time.Minute)
	db.metrics = newMetrics(c.Registry, db)
	db.running, db.stop = context.WithCancel(context.Background())
	return db, nil
}

type counted struct {
	driver.Connector
	connects *atomic.Int64
}

func (c counted) Connect(ctx context.Context) (driver.Conn, error) {
	defer c.connects.Add(1)
	return c.Connector.Connect(ctx)
}

// lock comes before a write. The database itself would let busy handlers overtake it again and again.
func (db *DB) lock(ctx context.Context) error {
	if !db.config.Driver.OneWriter {
		return nil
	}
	return db.writer.Acquire(ctx, 1)
}

func (db *DB) unlock() {
	if db.config.Driver.OneWriter {
		db.writer.Release(1)
	}
}

// Start waits for the database, and readies its tables.
func (db *DB) Start(ctx context.Context) error {
	if err := db.awaitTables(ctx); err != nil {
		db.stop()
		_ = db.Pool.Close()
		return fmt.Errorf("the database of DATABASE_URL: %w", err)
	}
	db.background.Go(func() { db.every(probeInterval, db.watch) })
	db.background.Go(func() { db.every(pruneInterval, db.prune) })
	db.background.Go(func() { db.every(ownersInterval, db.watchOwners) })
	return nil
}

func (db *DB) awaitTables(ctx context.Context) error {
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 2*time.Second) {
		err := db.migrate(ctx)
		if class := db.config.Driver.Classify(err); class != Outage && class != Conflict && class != Idle && !unreachable(err) || ctx.Err() != nil {
			return err
		}
		db.config.Log.Warn("waiting for the database", zap.Error(err))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w; it was still failing with: %w", ctx.Err(), err)
		}
	}
}

func (db *DB) every(interval time.Duration, do func(context.Context)) {
	for tick := time.Tick(interval); ; do(db.running) {
		select {
		case <-tick:
		case <-db.running.Done():
			return
		}
	}
}

// Close follows the listeners' last commits. It raises the floors to them, so that the next start
// can tell whether the group has been moved back.
func (db *DB) Close(ctx context.Context) error {
	db.stop()
	db.background.Wait()
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	db.prune(ctx)
	return db.Pool.Close()
}

// BlamesData implements inbox.Inbox.
func (db *DB) BlamesData(err error) bool { return db.classify(err) == Data }
