package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/store/changelog"
)

// loading is a partition, with the ownership that it is being loaded for.
type loading struct {
	*owned
	ownership *ownership
	// again is set if this replica has had the partition before.
	again bool
}

// loader finds where partitions go on from, and opens them.
type loader struct {
	reporter
	set    *partitions
	member kafka.Member
	admin  kafka.Admin
	// state is nil for a listener that has none.
	state *restorer
	inbox inboxLoader
	// awaitCommit returns once the commit in progress has ended.
	awaitCommit func(context.Context) bool
	// fence ends a transaction that a partition's last owner may have left open. It is nil at least once.
	fence func(context.Context, *owned)
	// spawn runs a function that ends with ctx.
	spawn func(func())
}

// load starts each partition as soon as its own commit is stable.
func (l *loader) load(ctx context.Context, all []loading) {
	if l.fence != nil {
		all := slices.Clone(all)
		l.spawn(func() { l.fenceAll(ctx, all) })
		// A transaction of ours from an earlier ownership could still change the commit.
		if slices.ContainsFunc(all, func(p loading) bool { return p.again }) && !l.awaitCommit(ctx) {
			return
		}
	}
	for delay := time.Duration(0); pause(ctx, delay); delay = min(max(2*delay, 10*time.Millisecond), 500*time.Millisecond) {
		all = slices.DeleteFunc(all, func(p loading) bool { return p.ownership.working.Err() != nil })
		if len(all) == 0 {
			return
		}
		var err error
		if all, err = l.loadStable(ctx, all); l.fatal(err) || errors.Is(err, cluster.ErrPartitionCount) {
			l.halt(err)
			return
		} else if err != nil && ctx.Err() == nil {
			l.log.Warn("waiting to load partitions", zap.Error(err))
		}
	}
}

// fenceAll goes from the lowest partition up, since a transaction is named after its replica's
// lowest. It gives up when the broker will have ended it anyway.
func (l *loader) fenceAll(ctx context.Context, all []loading) {
	const patience, atOnce = 30 * time.Second, 4
	// By then it is known which partitions have had no owner to speak of.
	pause(ctx, 100*time.Millisecond)
	var fencing errgroup.Group
	fencing.SetLimit(atOnce)
	for began := time.Now(); len(all) > 0 && time.Since(began) < patience; all = all[1:] {
		if p := all[0]; !p.ownership.uncommitted.Load() && p.ownership.working.Err() == nil {
			fencing.Go(func() error { l.fence(p.ownership.working, p.owned); return nil })
		}
	}
	_ = fencing.Wait()
}

// loadStable returns the partitions that have to be tried again.
func (l *loader) loadStable(ctx context.Context, all []loading) ([]loading, error) {
	var ids []record.TopicPartition
	for _, p := range all {
		ids = append(ids, p.id)
	}
	stable, err := l.member.Committed(ctx, ids)
	if len(stable) == 0 {
		return all, err
	}
	commits := map[record.TopicPartition]record.Commit{}
	for _, c := range stable {
		commits[c.TopicPartition] = c
	}
	for _, p := range all {
		p.ownership.uncommitted.Store(commits[p.id].Offset == record.NoOffset)
	}
	ids = slices.Collect(maps.Keys(commits))
	// Taken after the commits, these ends cover all the state that goes with them.
	changelogs, stateErr := l.state.changelogs(ctx, ids)
	if len(changelogs) == 0 {
		return all, stateErr
	}
	bounds, err := l.admin.Bounds(ctx, ids)
	starts, startErr := l.starts(ctx, stable, bounds)
	if startErr != nil {
		return all, startErr
	}
	return slices.DeleteFunc(all, func(p loading) bool {
		log, logKnown := bounds[p.id]
		changes, changesKnown := changelogs[p.id]
		if logKnown && changesKnown {
			l.spawn(func() {
				if !l.inbox.load(p, commits[p.id]) {
					return
				}
				if state, alarms, err := l.state.restore(p, commits[p.id], changes); err == nil {
					p.update(func() { l.open(p, commits[p.id], log, starts[p.id], state, alarms, changes.High > 0) })
				} else if p.ownership.working.Err() == nil {
					l.halt(err)
				}
			})
		}
		return logKnown && changesKnown
	}), errors.Join(stateErr, err)
}

// starts says where to read the partitions that have no commit.
func (l *loader) starts(ctx context.Context, commits []record.Commit, bounds map[record.TopicPartition]kafka.Bounds) (map[record.TopicPartition]int64, error) {
	from, starts := l.set.listener.Start, map[record.TopicPartition]int64{}
	for _, c := range commits {
		if b, known := bounds[c.TopicPartition]; known && c.Offset == record.NoOffset {
			if starts[c.TopicPartition] = b.High; from.IsZero() {
				starts[c.TopicPartition] = b.Low
			}
		}
	}
	if len(starts) == 0 || from.IsZero() || from.Equal(plan.Latest) {
		return starts, nil
	}
	found, err := l.admin.OffsetsAt(ctx, slices.Collect(maps.Keys(starts)), from)
	for id, offset := range found {
		starts[id] = min(starts[id], offset)
	}
	return starts, err
}

// open reconciles the commit with the log as it is now, and starts the partition. It needs the lock.
func (l *loader) open(p loading, commit record.Commit, log kafka.Bounds, start int64, state store.Store, alarms *partition.Alarms, changed bool) {
	if p.own != p.ownership || p.Phase() != partition.Loading {
		return
	}
	book, ours := ledger.Restore(commit.Offset, commit.Metadata)
	switch {
	case commit.Offset == record.NoOffset:
		book = ledger.New(start)
	case commit.Offset > log.High && p.rewound == record.NoOffset:
		l.log.Warn("the commit is past the end of the log, which must be new; reading it from the start",
			p.fields(zap.Int64("commit", commit.Offset), zap.Int64("end", log.High))...)
		book, ours = ledger.New(log.Low), false
	case !ours && state != nil && rebuildOf(state).From != commit.Offset:
		l.log.Warn("the commit was set by another program; the state is not moved with it", p.fields(zap.Int64("commit", commit.Offset))...)
	}
	book.Truncate(log.High)
	if p.rewound != record.NoOffset {
		book.Truncate(p.rewound)
	}
	book.Advance(p.own.floor)
	l.expired(p.owned, book.Start(), log.Low)
	book.Changelog = changed
	book.Advance(log.Low)

	// This also commits a start for a new partition, so that tools can see its lag.
	unsaved := !ours || book.Offset() != commit.Offset || book.Metadata() != commit.Metadata
	p.own.store, p.low, p.high = state, log.Low, log.High
	p.Open(partition.Start{Ledger: book, Unsaved: unsaved, Alarms: alarms, Now: l.set.clock.Now()})
	if p.startUnsaved = commit.Offset == record.NoOffset && !l.set.listener.Start.IsZero(); p.startUnsaved {
		l.set.commitSoon()
	}
}

func rebuildOf(state store.Store) changelog.Rebuild {
	stored, _ := state.Get(changelog.RebuildKey)
	return changelog.ParseRebuild(stored.Data)
}
