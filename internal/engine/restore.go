package engine

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/store/timeline"
	"github.com/headwater/headwater/internal/topology"
)

// restored is a partition's state, ready for use.
type restored struct {
	state      *topology.State
	alarms     *timeline.Alarms
	checkpoint shelf.Checkpoint
	// entries counts those taken from the changelog. With state on disk there can be
	// none, and the state still not be empty.
	entries int
	empty   bool
}

func (e *Engine) changelogOf(id record.TopicPartition) record.TopicPartition {
	return record.TopicPartition{Topic: e.dispatcher.Changelog.Name, Partition: id.Partition}
}

func (e *Engine) restore(p *partition, commit record.Commit, log shelf.Log) (with restored, err error) {
	if e.dispatcher.Changelog == nil {
		return with, nil
	}
	start, from := time.Now(), e.changelogOf(p.id)
	if e.disk != nil {
		with, err = e.restoreToDisk(p, log)
	} else {
		with, err = e.restoreToMemory(p, log)
	}
	if err == nil {
		with.alarms, err = e.loadAlarms(p, with)
	}
	if err != nil {
		return with, fmt.Errorf("restoring from %s: %w", from, err)
	}
	if !with.empty && commit.Offset == record.NoOffset {
		return with, fmt.Errorf("%s holds state, but group %s has no commit for %s (commits expire when a group goes unused, by default for a week); "+
			"reading from the start would count every record twice; set the group's offsets to where it stopped, or delete topic %s to rebuild the state",
			from, e.group, p.id, from.Topic)
	}
	e.metrics.Restores.Observe(time.Since(start).Seconds())
	e.metrics.Restored.Add(float64(with.entries))
	e.log.Debug("state restored", partitionFields(p, zap.Int("entries", with.entries), zap.Duration("took", time.Since(start)))...)
	return with, nil
}

func (e *Engine) restoreToMemory(p *partition, log shelf.Log) (with restored, err error) {
	var entries changelog.Entries
	if err := e.restorer.Restore(p.ctx, e.changelogOf(p.id), log.Low, log.High, &p.restored, 16, entries.Apply); err != nil {
		return with, err
	}
	with.entries, with.empty = entries.Len(), entries.Len() == 0
	with.state, err = entries.State(e.listener)
	return with, err
}
