package disk

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

const (
	// maxSeparate is the most partitions that get a database each. One takes nine open files and
	// nearly a megabyte, however little it holds.
	maxSeparate = 64
	// sharedName is the directory of the database that more partitions share, with its format's version.
	sharedName = "shared-1"
)

// shared is that database. It is open while it has sections, and its damage is that of them all.
type shared struct {
	disk *directory
	// turn is held to open or close a section.
	turn chan struct{}
	db   *database
	// closed closes with db, and unusedSince is when it last did.
	closed      chan struct{}
	unusedSince time.Time

	mu sync.Mutex
	// sections has what hears of damage for each.
	sections map[*section]func(error)
}

// section is one partition's part of it: the keys under a prefix, with a checkpoint of their own.
type section struct {
	of      *shared
	db      *database
	prefix  string
	release func()

	// mu is held for reading by every call, so that none outlasts Close and meets the partition's next user.
	mu     sync.RWMutex
	closed bool
}

func (s *shared) dir() string { return filepath.Join(s.disk.Dir, sharedName) }

func prefixOf(partition int32) string { return "p" + strconv.Itoa(int(partition)) + "/" }

// open gives an empty section, with a zero checkpoint, in place of one that is of no use for the log.
func (s *shared) open(ctx context.Context, partition int32, log store.Changelog, release func(), damaged func(error)) (*section, checkpoint, error) {
	c := &section{of: s, prefix: prefixOf(partition), release: release}
	if err := s.join(ctx, c, damaged); err != nil {
		release()
		return nil, checkpoint{}, err
	}
	var at checkpoint
	data, err := c.Get(checkpointKey)
	if data != nil && (json.Unmarshal(data, &at) != nil || at.check(log) != nil) {
		at, err = checkpoint{}, c.db.clear(c.prefix)
	}
	if err != nil {
		_ = c.Close()
	}
	return c, at, err
}

// join waits until a damaged database has lost its last section, and then starts afresh.
func (s *shared) join(ctx context.Context, c *section, damaged func(error)) error {
	for {
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.db == nil {
			db, _, err := s.disk.openAt(s.dir(), func(checkpoint) error { return nil })
			if err != nil {
				<-s.turn
				return err
			}
			s.db, s.closed = db, make(chan struct{})
			db.damaged.Store(new(s.fail))
		}
		s.mu.Lock()
		// With no section, none would close it. This one's first call tells it instead.
		if s.db.damage.Load() == nil || len(s.sections) == 0 {
			c.db, s.sections[c] = s.db, damaged
		}
		s.mu.Unlock()
		closed := s.closed
		if <-s.turn; c.db != nil {
			if damage := c.db.damage.Load(); damage != nil {
				damaged(*damage)
			}
			return nil
		}
		select {
		case <-closed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *shared) fail(err error) {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.sections))
	s.mu.Unlock()
	for _, damaged := range all {
		damaged(err)
	}
}

// leave closes the database after its last section.
func (s *shared) leave(c *section) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.mu.Lock()
	delete(s.sections, c)
	last := len(s.sections) == 0
	s.mu.Unlock()
	if !last {
		return nil
	}
	defer close(s.closed)
	s.db, s.unusedSince = nil, time.Now()
	return c.db.Close()
}

// remove empties an unused section. That waits until the database is open for another.
func (s *shared) remove(partition int32) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.db == nil || s.db.damage.Load() != nil {
		return nil
	} else if data, err := s.db.Get(prefixOf(partition) + checkpointKey); data == nil {
		return err
	}
	return s.db.clear(prefixOf(partition))
}

// sweep removes the whole database if no partition has a use for it, as when each has got its own.
func (s *shared) sweep(now time.Time) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.db != nil || now.Sub(s.unusedSince) < keepUnused {
		return nil
	}
	return remove(s.dir())
}

func (v *database) clear(prefix string) error {
	return v.Write([]entry{{Key: prefix, Until: changelog.After(prefix)}}, checkpoint{})
}

func (c *section) use(do func() error) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return errClosed
	}
	return do()
}

func (c *section) Get(key string) (value []byte, err error) {
	err = c.use(func() error {
		value, err = c.db.Get(c.prefix + key)
		return err
	})
	return value, err
}

func (c *section) Scan(limit int, parts ...span) (found scanned, err error) {
	own := make([]span, len(parts))
	for i, part := range parts {
		own[i] = span{c.prefix + part.from, c.prefix + part.to}
	}
	err = c.use(func() error {
		found, err = c.db.Scan(limit, own...)
		return err
	})
	for i, e := range found.entries {
		found.entries[i].Key = e.Key[len(c.prefix):]
	}
	return found, err
}

func (c *section) Write(entries []entry, at checkpoint) error {
	data, err := json.Marshal(at)
	if err != nil {
		return err
	}
	all := append(make([]entry, 0, 1+len(entries)), entry{Key: c.prefix + checkpointKey, Value: data})
	for _, e := range entries {
		all = append(all, entry{Key: c.prefix + e.Key, Value: e.Value})
	}
	return c.use(func() error { return c.db.Write(all, checkpoint{}) })
}

func (c *section) Close() error {
	defer c.db.abortIfStuck()()
	defer c.release()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	return c.of.leave(c)
}
