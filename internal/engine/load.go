package engine

import (
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

func (e *Engine) startLoading(partitions []*partition) {
	if len(partitions) > 0 {
		e.helpers.Go(func() { e.load(partitions) })
	}
}

// load starts each partition as soon as its own commit is stable.
func (e *Engine) load(partitions []*partition) {
	if err := e.checkPartitionCount(partitions); err != nil {
		e.halt(err)
		return
	}
	// A transaction of ours from an earlier spell could still change the commit.
	select {
	case e.committing <- struct{}{}:
		<-e.committing
	case <-e.background.Done():
		return
	}
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, 500*time.Millisecond) {
		partitions = slices.DeleteFunc(partitions, func(p *partition) bool { return p.ctx.Err() != nil })
		if len(partitions) == 0 {
			return
		}
		var err error
		if partitions, err = e.loadStable(partitions); client.Denied(err) {
			e.halt(err)
			return
		} else if err != nil && e.background.Err() == nil {
			e.log.Warn("waiting to load partitions", zap.Error(err))
		}
		if len(partitions) == 0 || !pause(e.background, delay) {
			return
		}
	}
}

func (e *Engine) checkPartitionCount(partitions []*partition) error {
	changelog := e.dispatcher.Changelog
	if changelog == nil {
		return nil
	}
	last := slices.MaxFunc(partitions, func(a, b *partition) int { return int(a.id.Partition - b.id.Partition) })
	if last.id.Partition < changelog.Facts().Partitions {
		return nil
	}
	return cluster.PartitionCountChanged(e.clusters.Topic(e.listener.Topics[0]), changelog, last.id.Partition+1)
}

// loadStable returns the partitions that have to be tried again.
func (e *Engine) loadStable(partitions []*partition) ([]*partition, error) {
	ids := make([]record.TopicPartition, len(partitions))
	for i, p := range partitions {
		ids[i] = p.id
	}
	commits, err := e.member.Committed(ids, time.Second)
	if len(commits) == 0 {
		return partitions, err
	}
	// Taken after the commits, these ends cover all the state that goes with them.
	ids = ids[:0]
	for _, c := range commits {
		ids = append(ids, c.TopicPartition)
		if e.dispatcher.Changelog != nil {
			ids = append(ids, e.changelogOf(c.TopicPartition))
		}
	}
	changes, lookErr := e.describeChangelog()
	if lookErr != nil {
		return partitions, lookErr
	}
	bounds, err := e.cluster.Admin.Bounds(e.background, ids)
	starts, startErr := e.starts(commits, bounds)
	if startErr != nil {
		return partitions, startErr
	}
	for _, c := range commits {
		source, known := bounds[c.TopicPartition]
		var state client.Bounds
		if known && e.dispatcher.Changelog != nil {
			state, known = bounds[e.changelogOf(c.TopicPartition)]
		}
		if !known {
			continue
		}
		i := slices.IndexFunc(partitions, func(p *partition) bool { return p.id == c.TopicPartition })
		p := partitions[i]
		partitions = slices.Delete(partitions, i, i+1)
		changes := changes
		changes.Low, changes.High = state.Low, state.High
		e.helpers.Go(func() {
			if with, err := e.restore(p, c, changes); err == nil {
				e.open(p, c, source, starts[c.TopicPartition], with)
			} else if p.ctx.Err() == nil {
				e.halt(err)
			}
		})
	}
	return partitions, err
}

// starts says where to read the partitions that have no commit.
func (e *Engine) starts(commits []record.Commit, bounds map[record.TopicPartition]client.Bounds) (map[record.TopicPartition]int64, error) {
	from, starts := e.listener.Start, map[record.TopicPartition]int64{}
	for _, c := range commits {
		if b, known := bounds[c.TopicPartition]; known && c.Offset == record.NoOffset {
			if starts[c.TopicPartition] = b.High; from.IsZero() {
				starts[c.TopicPartition] = b.Low
			}
		}
	}
	if len(starts) == 0 || from.IsZero() || from.Equal(topology.Latest) {
		return starts, nil
	}
	found, err := e.cluster.Admin.OffsetsAt(e.background, slices.Collect(maps.Keys(starts)), from)
	for id, offset := range found {
		starts[id] = min(starts[id], offset)
	}
	return starts, err
}

// open reconciles the commit with the log as it is now, and starts the partition.
func (e *Engine) open(p *partition, commit record.Commit, log client.Bounds, start int64, with restored) {
	book, ours := ledger.Restore(commit.Offset, commit.Metadata)
	switch {
	case commit.Offset == record.NoOffset:
		book = ledger.New(start)
	case commit.Offset > log.High && p.rewound == record.NoOffset:
		e.log.Warn("the commit is past the end of the log, which must be new; reading it from the start",
			partitionFields(p, zap.Int64("commit", commit.Offset), zap.Int64("end", log.High))...)
		book, ours = ledger.New(log.Low), false
	case !ours && with.state != nil:
		e.log.Warn("the commit was set by another program; the state is not moved with it",
			partitionFields(p, zap.Int64("commit", commit.Offset))...)
	}
	book.Truncate(log.High)
	if p.rewound != record.NoOffset {
		book.Truncate(p.rewound)
	}
	e.noteExpired(p, book.Offset(), log.Low)
	book.Advance(log.Low)

	e.mu.Lock()
	defer e.mu.Unlock()
	if p.phase != loading {
		return
	}
	p.phase = running
	p.ledger, p.lanes = book, e.scheduler.NewPartition(e.listener.Order)
	p.state, p.alarms, p.checkpoint = with.state, with.alarms, with.checkpoint
	// Before any record: the last owner may have left windows to close.
	e.ring(p)
	p.position, p.savedOffset, p.high = book.Offset(), book.Offset(), log.High
	// This also commits a start for a new partition, so that tools can see its lag.
	if !ours || book.Offset() != commit.Offset || book.Metadata() != commit.Metadata {
		p.version++
	}
	e.attention.Store(true)
	if p.unanchored = commit.Offset == record.NoOffset && !e.listener.Start.IsZero(); p.unanchored {
		e.flush.Store(true)
		e.commitNow.send()
	}
	e.notePositioned()
}
