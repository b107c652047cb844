package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

const (
	// uncompressedKeys is how many keys with windows or timers stay so in all partitions together.
	uncompressedKeys = 30_000
	// cellBytes is the room for the keys in use, in all partitions together.
	cellBytes = 8 << 20
)

// cellLimits gives state on disk a quarter as much again as its cache has, at most.
func cellLimits(l *plan.Listener, s Settings, partitions int) store.Limits {
	if l.Disk == nil {
		return store.Limits{Bytes: cellBytes / partitions, KeepsDecoded: !l.Timed()}
	}
	bytes := min(cellBytes, s.StateCacheBytes/4) / partitions
	return store.Limits{Bytes: bytes, CellBytes: max(bytes/2, 64<<10)}
}

// openStores returns the provider of a listener's state.
func openStores(l *plan.Listener, s Settings, topic *record.Topic, r reporter) (store.Provider, error) {
	if l.Disk == nil {
		codecs := store.InMemory{}
		for i, declared := range l.Stores {
			codecs[declared.Name] = l.Codecs[i].InMemory
		}
		if l.Timed() {
			return store.Packing{InMemory: codecs, Uncompressed: uncompressedKeys / int(topic.Facts().Partitions)}, nil
		}
		return codecs, nil
	}
	if s.StateDir == "" {
		return nil, errors.New("STATE_DIR: required, because state is on disk and this user has no cache directory")
	}
	stores, err := l.Disk(store.DiskSettings{
		Dir: filepath.Join(s.StateDir, topic.Name), CacheBytes: s.StateCacheBytes, Partitions: int(topic.Facts().Partitions), Log: r.log,
		Opened: func(warm bool) {
			r.metrics.Opened.WithLabelValues(map[bool]string{true: "warm", false: "cold"}[warm]).Inc()
		},
	})
	if err != nil {
		return nil, fmt.Errorf("STATE_DIR: %w", err)
	}
	return stores, nil
}

// watch holds the handlers back while the disk is full.
func (r *restorer) watch(ctx context.Context, set *partitions) {
	for range clock.Every(ctx, 2*time.Second) {
		if full := r.stores.Full(); set.diskFull.Swap(full != nil) != (full != nil) {
			if set.pool.wake(); full != nil {
				r.log.Error("the disk of STATE_DIR is full; records wait until it has room", zap.Error(full))
			} else {
				r.log.Info("the disk of STATE_DIR has room again")
			}
		}
	}
}

func (r *restorer) awaitRoom(ctx context.Context) bool {
	for r.stores.Full() != nil && clock.Sleep(ctx, time.Second) {
	}
	return ctx.Err() == nil
}

// rebuild follows damage to the state on disk. Kafka has all that was on it.
func (r *restorer) rebuild(p loading, damage error) {
	if p.rebuilding.Swap(true) {
		r.halt(fmt.Errorf("the disk of STATE_DIR fails while the state of %s is rebuilt on it: %w", p.id, damage))
		return
	}
	r.log.Error("the state on disk is damaged; rebuilding it from the changelog", p.fields(zap.Error(damage))...)
	// From here on nothing of it is committed. It is dropped elsewhere, since whoever has found the damage may hold its lock.
	p.ownership.release()
}
