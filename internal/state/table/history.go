package table

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/state/store"
)

// A table with a history has each key's versions beside its row, latest first. Those go that were replaced
// before the history's start, and with them a key that was deleted by then.

// history is the part of the positions that says which times the versions can tell. Its times are in milliseconds.
type history struct {
	// Latest has each partition's latest timestamp.
	Latest []int64 `json:"latest,omitempty"`
	// Start is the time before which a version may be missing.
	Start int64 `json:"start,omitempty"`
}

// deletedRow stands for the row in the version of a deletion.
var deletedRow = []byte{0}

func versionKey(key []byte, millis, offset int64) store.Key {
	return store.Key{Store: "version", Record: string(key), Field: string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, ^uint64(max(millis, 0))), ^uint64(offset)))}
}

func millisOf(version store.Entry) int64 {
	return int64(^binary.BigEndian.Uint64([]byte(version.Field)))
}

// deletionKey lists the deletions in the order of their times.
func deletionKey(millis int64, key []byte) store.Key {
	return store.Key{Store: "deletion", Field: string(append(binary.BigEndian.AppendUint64(nil, uint64(max(millis, 0))), key...))}
}

// checkCompaction refuses a topic that may lose versions sooner than the table is to keep them.
func (t *Table) checkCompaction(ctx context.Context) error {
	if t.declared.History == 0 {
		return nil
	}
	config, err := t.cluster.Admin.TopicConfig(ctx, t.topic)
	lag, _ := strconv.ParseInt(config[plan.CompactionLag], 10, 64)
	if wanted := t.declared.History.Milliseconds(); err == nil && strings.Contains(config["cleanup.policy"], "compact") && lag < wanted {
		return kafka.WithKind(kafka.ErrInvalid, fmt.Errorf("compaction may remove a version after %d ms, so a replica that starts later would lack what state.History asks for; set the topic's %s to %d or more",
			lag, plan.CompactionLag, wanted))
	}
	return err
}

// noteBatch moves the history on by a batch that is about to be applied. It needs the lock.
func (t *Table) noteBatch(b kafka.Batch) {
	h, now, span := &t.at.History, t.Clock.Now().UnixMilli(), t.declared.History.Milliseconds()
	h.Latest = append(h.Latest, make([]int64, len(t.at.Next)-len(h.Latest))...)
	for _, r := range b.Records {
		h.Latest[b.Partition] = max(h.Latest[b.Partition], r.Timestamp.UnixMilli())
	}
	if h.Start = max(h.Start, min(now, h.Latest[b.Partition])-span); b.Next-t.at.Next[b.Partition] > int64(len(b.Records)) {
		// Compaction may have made the gap, but only for a version that was replaced that long ago.
		h.Start = max(h.Start, now-span)
	}
}

// putVersion takes nil for a deletion. It needs the lock.
func (t *Table) putVersion(c *changes, e *entry, row []byte) error {
	millis := e.Timestamp.UnixMilli()
	if row == nil {
		row = deletedRow
		c.put(deletionKey(millis, e.key), deletedRow)
	}
	c.put(versionKey(e.key, millis, e.Offset), row)
	return t.prune(c, e.key)
}

// prune keeps of a key's versions before the history's start only the latest, unless that is a deletion.
func (t *Table) prune(c *changes, key []byte) error {
	from := versionKey(key, t.at.History.Start, math.MaxInt64)
	for first := true; ; first = false {
		page, err := c.rows.Page(from, make([]store.Entry, 0, 8))
		for i, version := range page {
			if from.Field = version.Field; i > 0 || !first || len(version.Data) == len(deletedRow) {
				c.put(from, nil)
			}
		}
		if from.Field += "\x00"; len(page) < cap(page) {
			return err
		}
	}
}

// forgetDeleted removes up to that many of the keys that were deleted before the history's start.
func (t *Table) forgetDeleted(c *changes, limit int) error {
	page, err := c.rows.Page(store.Key{Store: "deletion"}, make([]store.Entry, 0, limit))
	for _, deletion := range page {
		field := []byte(deletion.Field)
		if int64(binary.BigEndian.Uint64(field)) > t.at.History.Start {
			break
		}
		c.put(store.Key{Store: "deletion", Field: deletion.Field}, nil)
		err = cmp.Or(err, t.prune(c, field[8:]))
	}
	return err
}

// getAt implements [plan.Table.At].
func (t *Table) getAt(ctx context.Context, key []byte, at time.Time) ([]byte, error) {
	if err := t.Await(ctx); err != nil {
		return nil, err
	} else if !t.awaitTime(ctx, at) {
		return nil, fmt.Errorf("waiting for table %s to reach %s: %w", t.topic, at.Format(time.RFC3339Nano), cmp.Or(ctx.Err(), errStopped))
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.rows == nil {
		return nil, failure.New(failure.Unavailable, errStopped)
	}
	millis, start, from := at.UnixMilli(), t.at.History.Start, at.UnixMilli()
	for _, truncate := range t.at.Truncates {
		start = max(start, truncate.Millis)
	}
	if millis < start {
		// Only a row that has not changed since is known.
		from = math.MaxInt64
	}
	var room [1]store.Entry
	page, err := t.rows.Page(versionKey(key, from, math.MaxInt64), room[:0])
	if err != nil {
		return nil, t.diskError(err)
	}
	var value []byte
	if len(page) > 0 && len(page[0].Data) > len(deletedRow) && millisOf(page[0]) <= millis {
		if value, err = t.valueOf(page[0].Data); err != nil {
			return nil, fmt.Errorf("decoding the value of key %.100q in table %s: %w", key, t.topic, err)
		}
	}
	switch {
	case value != nil:
		return value, nil
	case millis < start:
		return nil, fmt.Errorf("%w: table %s cannot tell what key %.100q had at %s, since its history starts at %s", plan.ErrNoHistory,
			t.topic, key, at.UTC().Format(time.RFC3339Nano), time.UnixMilli(start).UTC().Format(time.RFC3339Nano))
	}
	return nil, t.checkMissing(key)
}

// waiter is a look-up that waits for the records' timestamps to pass a time.
type waiter struct {
	millis int64
	wake   func()
}

// awaitTime returns once the table has every row up to that time. A handler that has to wait for later
// records, or for the clock, gives up its worker meanwhile.
func (t *Table) awaitTime(ctx context.Context, at time.Time) bool {
	complete := at.Add(t.declared.Time.Lateness)
	if t.declared.Time.Clock && t.currentAt.Load() > complete.UnixNano() {
		return true
	}
	passed, resume := make(chan struct{}), func() {}
	w := &waiter{complete.UnixMilli(), func() { resume(); close(passed) }}
	wait := func() {
		if c := call.From(ctx); c != nil {
			resume = c.Pause()
		}
	}
	if !t.declared.Time.Clock {
		t.mu.Lock()
		if t.passed(w.millis) {
			t.mu.Unlock()
			return true
		}
		wait()
		t.waiters = append(t.waiters, w)
		t.mu.Unlock()
		defer t.change(func() { t.waiters = slices.DeleteFunc(t.waiters, func(other *waiter) bool { return other == w }) })
	} else if left := complete.Sub(t.Clock.Now()); left < 0 {
		close(passed)
	} else {
		// The timer comes first, since a test's clock may move as soon as the call has paused.
		t.mu.Lock()
		defer t.Clock.AfterFunc(left+1, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			w.wake()
		})()
		wait()
		t.mu.Unlock()
	}
	defer resume()
	select {
	case <-passed:
		return !t.declared.Time.Clock || t.awaitCurrent(ctx, clock.Sequence())
	case <-ctx.Done():
	case <-t.ended:
	}
	return false
}

// passed reports whether every partition has had a later record. It needs the lock.
func (t *Table) passed(millis int64) bool {
	latest := t.at.History.Latest
	return len(latest) > 0 && len(latest) == len(t.at.Next) && slices.Min(latest) > millis
}

// wakePassed needs the lock.
func (t *Table) wakePassed() {
	t.waiters = slices.DeleteFunc(t.waiters, func(w *waiter) bool {
		passed := t.passed(w.millis)
		if passed {
			w.wake()
		}
		return passed
	})
}
