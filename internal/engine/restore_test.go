package engine

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

var stateful = plan.Listener{Topics: []string{"a"}, ExactlyOnce: true, Stores: []*plan.Store{{Name: "n"}}}

func counts(ctx context.Context, _ *record.Record) error {
	n := call.Open[int](call.From(ctx), stateful.Stores[0])
	old, _ := n.Get("")
	return n.Put("", old+1)
}

// fullDisk is state in memory that says when it is full.
type fullDisk struct {
	store.InMemory
	full *atomic.Bool
}

func (d fullDisk) Full() error { return map[bool]error{true: errors.New("no room")}[d.full.Load()] }

func TestAFullDiskPausesTheListenerUntilThereIsRoom(t *testing.T) {
	inBubble(t, func(r *rig) {
		l, disk := stateful, fullDisk{store.InMemory{"n": {}}, new(atomic.Bool)}
		l.Disk, r.settings.StateDir = func(store.DiskSettings) (store.Provider, error) { return disk, nil }, "unused"
		r.start(l, counts)
		disk.full.Store(true)
		r.wait(3 * time.Second)
		r.send("a", "k", "1")
		r.wait(time.Hour)
		if r.wantCalls(); r.logs.FilterMessageSnippet("is full").Len() != 1 || r.Live() != nil {
			r.t.Error("it has not said why, or has given up")
		}
		disk.full.Store(false)
		r.wait(3 * time.Second)
		r.wantCommit("a", 1)
	})
}

func TestAChangelogThatWasRecreatedUnderItsCommitsIsRefused(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(stateful, counts)
		r.send("a", "k", "1")
		r.wait(time.Second)
		r.Delete("g-changelog")
		_ = r.Create(r.t.Context(), "g-changelog", 1, 1, nil)
		for _, want := range []string{"has a new id", "is empty, although"} {
			r.wait(3 * time.Second)
			if err := r.stop(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "headwater seek g --to earliest --reset-state") {
				r.t.Errorf("got %v, want %q in it", err, want)
			}
			r.start(stateful, counts)
		}
	})
}

func TestAChangelogThatRetentionWouldEmptyIsRefused(t *testing.T) {
	for retention, refused := range map[string]bool{"": true, "60000": true, "-1": false} {
		inBubble(t, func(r *rig) {
			_ = r.Create(r.t.Context(), "g-changelog", 1, 1, map[string]string{"cleanup.policy": "compact,delete", "retention.ms": retention})
			l := stateful
			l.Group = "g"
			if _, err := r.prepare(&l); (err != nil) != refused {
				r.t.Errorf("retention.ms=%s: got %v", retention, err)
			}
		})
	}
}

// rottenDisk is state in memory whose first store finds damage when a page is read.
type rottenDisk struct {
	store.InMemory
	opened *atomic.Int32
}

type rottenStore struct {
	store.Store
	damaged func(error)
}

func (d rottenDisk) Open(ctx context.Context, partition int32, log store.Changelog, damaged func(error)) (store.Store, int64, error) {
	s, from, err := d.InMemory.Open(ctx, partition, log, damaged)
	if d.opened.Add(1) == 1 {
		s = rottenStore{s, damaged}
	}
	return s, from, err
}

func (s rottenStore) Page(store.Key, []store.Entry) ([]store.Entry, error) {
	s.damaged(errDown)
	return nil, errDown
}

func TestDamageThatAQueryFindsIsRebuilt(t *testing.T) {
	inBubble(t, func(r *rig) {
		l, disk := stateful, rottenDisk{store.InMemory{"n": {}}, new(atomic.Int32)}
		l.Disk, r.settings.StateDir = func(store.DiskSettings) (store.Provider, error) { return disk, nil }, "unused"
		r.start(l, counts)
		r.send("a", "k", "1")
		r.wait(time.Second)
		_, _ = r.Lookup(r.t.Context(), "k")
		r.wait(time.Second)
		if found, err := r.Lookup(r.t.Context(), "k"); len(found) != 1 || string(found[0].Data) != "1" || disk.opened.Load() != 2 {
			r.t.Errorf("the answer is %s, %v, from store %d", found, err, disk.opened.Load())
		}
	})
}

// unreadableDisk is state in memory whose first openings find damage.
type unreadableDisk struct {
	store.InMemory
	failures *atomic.Int32
}

func (d unreadableDisk) Open(ctx context.Context, partition int32, log store.Changelog, damaged func(error)) (store.Store, int64, error) {
	if d.failures.Add(-1) < 0 {
		return d.InMemory.Open(ctx, partition, log, damaged)
	}
	damaged(errDown)
	damaged(errDown)
	return nil, 0, errDown
}

func TestDamageFoundWhileLoadingIsRebuiltOnceAndThenEndsTheListener(t *testing.T) {
	for _, failures := range []int32{1, 2} {
		inBubble(t, func(r *rig) {
			l, disk := stateful, unreadableDisk{store.InMemory{"n": {}}, new(atomic.Int32)}
			disk.failures.Store(failures)
			l.Disk, r.settings.StateDir = func(store.DiskSettings) (store.Provider, error) { return disk, nil }, "unused"
			r.start(l, counts)
			r.send("a", "k", "1")
			if r.wait(time.Second); failures == 1 {
				r.wantCalls("1")
			} else if err := r.stop(); !errors.Is(err, errDown) {
				r.t.Errorf("it ended with %v", err)
			}
		})
	}
}
