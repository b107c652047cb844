package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/changelog"
)

func (e *Engine) openDisk() (err error) {
	if e.listener.Disk == nil {
		return nil
	}
	if e.settings.StateDir == "" {
		return errors.New("STATE_DIR: required, because state is on disk and this user has no cache directory")
	}
	log := e.dispatcher.Changelog
	e.disk, err = e.listener.Disk(shelf.DiskSettings{
		Dir: filepath.Join(e.settings.StateDir, log.Name), CacheBytes: e.settings.StateCacheBytes, Partitions: int(log.Facts().Partitions), Log: e.log,
	})
	if err != nil {
		return fmt.Errorf("STATE_DIR: %w", err)
	}
	return nil
}

// closeDisk follows the end of the helpers, which close the volumes.
func (e *Engine) closeDisk() {
	if e.disk != nil {
		if err := e.disk.Close(); err != nil {
			e.log.Warn("closing the state directory", zap.Error(err))
		}
	}
}

// describeChangelog gives what a checkpoint is judged by, except for the bounds, which
// must be taken after it.
func (e *Engine) describeChangelog() (log shelf.Log, err error) {
	if log.Now = time.Now(); e.disk != nil {
		log.Topic, log.DeletionsLast, err = e.cluster.Admin.Lineage(e.background, e.dispatcher.Changelog.Name)
	}
	return log, err
}

// restoreToDisk reads what the partition's volume lacks of the changelog.
func (e *Engine) restoreToDisk(p *partition, log shelf.Log) (with restored, err error) {
	volume, checkpoint, err := e.disk.Open(p.ctx, p.id.Partition, log, func(err error) { e.rebuild(p, err) })
	if err != nil {
		return with, err
	}
	e.helpers.Go(func() {
		select {
		case <-p.gone:
		case <-e.background.Done():
		}
		if err := volume.Close(); err != nil {
			e.log.Warn("closing the state on disk", partitionFields(p, zap.Error(err))...)
		}
	})
	if checkpoint == (shelf.Checkpoint{}) {
		checkpoint = shelf.Checkpoint{Topic: log.Topic, Offset: log.Low, Since: log.Now}
		p.building.Store(true)
		defer p.building.Store(false)
		e.metrics.Opened.WithLabelValues("cold").Inc()
	} else {
		e.metrics.Opened.WithLabelValues("warm").Inc()
	}

	// Each checkpoint claims only what has been written with or before it, so a restore
	// that is cut short goes on from there.
	err = e.restorer.Restore(p.ctx, e.changelogOf(p.id), checkpoint.Offset, log.High, &p.restored, 0, func(records []*record.Record) error {
		entries := make([]shelf.Entry, len(records))
		for i, r := range records {
			entries[i] = shelf.Entry{Key: string(r.Key), Value: r.Value}
			if _, err := changelog.ParseKey(entries[i].Key); err != nil {
				return err
			}
		}
		with.entries += len(records)
		checkpoint.Offset = records[len(records)-1].Offset + 1
		return volume.Write(entries, checkpoint)
	})
	if err != nil {
		return with, err
	}
	checkpoint.Offset, checkpoint.Since = max(checkpoint.Offset, log.High), log.Now
	with.state, with.checkpoint = e.listener.NewState(), checkpoint
	with.state.Shelf = shelf.On(volume)
	first, err := volume.Scan(changelog.AllKeys, changelog.After(changelog.AllKeys), 1)
	with.empty = len(first) == 0
	return with, errors.Join(err, volume.Write(nil, checkpoint))
}

// rebuild follows damage to a volume. Kafka has all that was on it.
func (e *Engine) rebuild(p *partition, damage error) {
	if p.building.Load() {
		e.halt(fmt.Errorf("the disk of STATE_DIR fails while the state of %s is built on it: %w", p.id, damage))
		return
	}
	e.log.Error("the state on disk is damaged; rebuilding it from the changelog", partitionFields(p, zap.Error(damage))...)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.drop(p)
}

// flushToDisk follows a transaction that began after since. As it succeeded, no one
// else had written to these partitions' changelogs by then.
func (e *Engine) flushToDisk(outs []*record.Out, cuts []cut, since time.Time) {
	for _, c := range cuts {
		p, own := c.partition, outs[:c.effects]
		outs = outs[c.effects:]
		p.checkpoint.Since = since
		// The volume reports its own damage, and otherwise fails only once it is closed.
		p.checkpoint, _ = p.state.Shelf.Flush(own, p.checkpoint)
	}
}
