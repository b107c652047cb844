package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

// loading is a partition, with the ownership that it is being loaded for.
type loading struct {
	*assignedPartition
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
	state   *restorer
	inbox   inboxLoader
	starter *source.Starter
	// awaitCommit returns once the commit in progress has ended.
	awaitCommit func(context.Context) bool
	// fence ends a transaction that a partition's last owner may have left open. Outside a group, own
	// must do so before the commit is read. Both are nil at least once.
	fence func(context.Context, record.TopicPartition)
	own   func(context.Context, record.TopicPartition) error
	// spawn runs a function that ends with ctx.
	spawn func(func())
}

// load starts each partition as soon as its own commit is stable.
func (l *loader) load(ctx context.Context, all []loading) {
	if l.fence != nil {
		all := slices.Clone(all)
		l.spawn(func() { l.fenceAll(ctx, all) })
	}
	// A transaction of ours from an earlier ownership could still change the commit.
	if l.set.listener.ExactlyOnce && slices.ContainsFunc(all, func(p loading) bool { return p.again }) && !l.awaitCommit(ctx) {
		return
	}
	for range (clock.Backoff{First: 10 * time.Millisecond, Max: 500 * time.Millisecond}).Tries(ctx) {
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
			for _, p := range all {
				p.noteTrouble(err)
			}
		}
	}
}

// noteTrouble is for the console. Nil ends it.
func (p loading) noteTrouble(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == p.ownership {
		p.LoadErr = err
	}
}

// fenceAll goes from the lowest partition up, since a transaction is named after its replica's
// lowest. It gives up when the broker will have ended it anyway.
func (l *loader) fenceAll(ctx context.Context, all []loading) {
	const patience, atOnce = 30 * time.Second, 4
	// By then it is known which partitions have had no owner to speak of.
	clock.Sleep(ctx, 100*time.Millisecond)
	var fencing errgroup.Group
	fencing.SetLimit(atOnce)
	for began := time.Now(); len(all) > 0 && time.Since(began) < patience; all = all[1:] {
		if p := all[0]; !p.ownership.uncommitted.Load() && p.ownership.working.Err() == nil {
			fencing.Go(func() error { l.fence(p.ownership.working, p.id); return nil })
		}
	}
	_ = fencing.Wait()
}

// loadStable returns the partitions that have to be tried again.
func (l *loader) loadStable(ctx context.Context, all []loading) ([]loading, error) {
	var ids []record.TopicPartition
	for _, p := range all {
		if ids = append(ids, p.inputIDs()...); l.own != nil {
			if err := l.own(p.ownership.working, p.id); err != nil {
				return all, err
			}
		}
	}
	stable, err := l.member.Committed(ctx, append(ids, l.state.moveNotes()...))
	commits := map[record.TopicPartition]record.Commit{}
	for _, c := range stable {
		commits[c.TopicPartition] = c
	}
	if moveErr := l.state.checkMove(commits); moveErr != nil {
		return all, cmp.Or(err, moveErr)
	}
	ids = nil
	for _, p := range all {
		if hasAll(commits, p.inputIDs()) {
			ids = append(ids, p.id)
			p.ownership.uncommitted.Store(commits[p.id].Offset == record.NoOffset)
		}
	}
	if len(ids) == 0 {
		return all, err
	}
	names, changelog := l.state.withChangelog(l.set.withPartners(ids...))
	identity, identityErr := l.admin.Identify(ctx, names)
	if identityErr != nil {
		return all, identityErr
	}
	// Taken after the commits, these ends cover all the state that goes with them.
	changelogs, stateErr := l.state.changelogs(ctx, ids, identity)
	if len(changelogs) == 0 {
		return all, stateErr
	}
	bounds, err := l.admin.Bounds(ctx, l.set.withPartners(ids...))
	found := map[record.TopicPartition]*source.Log{}
	for id, b := range bounds {
		if _, exists := identity.Topics[id.Topic]; exists {
			found[id] = new(source.NewLog(commits[id], b, identity, changelog))
		}
	}
	if err := l.starter.Choose(ctx, found); err != nil {
		return all, err
	}
	var stale error
	all = slices.DeleteFunc(all, func(p loading) bool {
		changes, known := changelogs[p.id]
		if !known || !hasAll(found, p.inputIDs()) {
			return false
		}
		var logs []source.Log
		for _, id := range p.inputIDs() {
			logs = append(logs, *found[id])
		}
		if err := checkLeaders(p, logs, changes); err != nil {
			stale = err
			return false
		}
		l.spawn(func() { l.restore(p, logs, changes) })
		return true
	})
	return all, errors.Join(stateErr, err, stale)
}

func hasAll[V any](m map[record.TopicPartition]V, ids []record.TopicPartition) bool {
	return !slices.ContainsFunc(ids, func(id record.TopicPartition) bool { _, has := m[id]; return !has })
}

func (l *loader) restore(p loading, logs []source.Log, changes store.Changelog) {
	p.noteTrouble(nil)
	err := l.tryRestore(p, logs, changes)
	if err == nil || p.ownership.working.Err() != nil {
		return
	}
	// A later owner may have committed since, and what it has written then looks out of place.
	if now, _ := l.member.Committed(p.ownership.working, []record.TopicPartition{p.id}); len(now) > 0 && now[0] != logs[0].Stored {
		p.reload()
	} else if p.ownership.working.Err() == nil {
		l.halt(err)
	}
}

func (l *loader) tryRestore(p loading, logs []source.Log, changes store.Changelog) error {
	state, alarms, err := l.state.restore(p, logs, changes)
	if err != nil {
		return err
	}
	ordered, err := l.state.ordered(state, l.set)
	if err != nil {
		return err
	}
	var noted changelog.Inputs
	if state != nil {
		inputs, _ := state.Get(changelog.InputsKey)
		noted = changelog.ParseInputs(inputs.Data)
	}
	rows, err := l.inbox.load(p, logs, noted)
	if err != nil {
		return err
	}
	// Only where a record may be handled twice anyway is a short log taken at its word.
	for i, log := range logs {
		if err := log.CheckEnd(rows.floor(i)); err != nil && l.set.listener.ExactlyOnce {
			return err
		}
	}
	p.update(func() {
		if p.own == p.ownership && p.Phase() == partition.Loading {
			p.own.inbox, p.startUnsaved = rows, p.startUnsaved || rows != nil && rows.needsCommit
			l.open(p, logs, state, noted, partition.Start{Alarms: alarms, Ordered: ordered}, changes.High)
			if err = p.redoSteps(); err != nil {
				p.Halt()
			}
		}
	})
	return err
}

// open starts the partition. It needs the lock.
func (l *loader) open(p loading, logs []source.Log, state store.Store, noted changelog.Inputs, start partition.Start, changelogEnd int64) {
	start.Unsaved, start.Now = p.startUnsaved, l.set.clock.Now()
	changed := changelogEnd > 0
	var rebuild changelog.Rebuild
	if state != nil {
		stored, _ := state.Get(changelog.RebuildKey)
		rebuild = changelog.ParseRebuild(stored.Data)
	}
	for i, in := range p.inputs {
		log, commit := logs[i], logs[i].Commit
		span, rebuilt := rebuild.Topics[in.ID.Topic]
		log.Commit = l.keepUpWithState(log, noted[in.ID.Topic])
		book, ours := l.reconcile(in, log)
		if note, _ := ledger.Restore(noted[in.ID.Topic].Offset, noted[in.ID.Topic].Metadata); book.Offset() < note.Offset() || book.End() < note.End() {
			p.own.noteAhead, start.Unsaved = true, true
		}
		switch {
		case log.Commit.Offset == record.NoOffset && changed:
			l.log.Warn("the group has state but no commit for this topic, which must be new to it", fieldsOf(in.ID, zap.Int64("from", book.Start()))...)
		case commit.Offset != record.NoOffset && commit.Offset <= log.High && !ours && state != nil && commit.Metadata != changelog.Sought && (!rebuilt || span.From != commit.Offset):
			l.log.Warn("the commit was set by another program; the state is not moved with it", fieldsOf(in.ID, zap.Int64("commit", commit.Offset))...)
		}
		book.Changelog, book.Follows = changed && i == 0, i > 0
		from := partition.InputStart{Ledger: book, End: log.High}
		if log.Recreated() {
			from.Replaced = &log.Low
		} else if in.rewound != record.NoOffset {
			from.Replaced = new(in.rewound)
		}
		if span.Emitted != nil {
			from.Emitted, _ = ledger.Restore(span.Emitted.Offset, span.Emitted.Metadata)
		}
		start.Inputs, in.low, in.high = append(start.Inputs, from), log.Low, log.High
		if i == 0 {
			// The commit is to tell where its state ends, also after a command has changed that.
			in.history.Origin.ChangelogEnd, start.Unsaved = changelogEnd, start.Unsaved || changelogEnd > log.Committed.ChangelogEnd+1
		}
		// This also commits a start for a new partition, so that tools can see its lag.
		start.Unsaved = start.Unsaved || book.Offset() != commit.Offset || book.Metadata() != commit.Metadata ||
			in.history.Epoch != commit.Epoch || log.Origin.Topic != log.Committed.Topic
		p.startUnsaved = p.startUnsaved || commit.Offset == record.NoOffset && !l.set.listener.Start.IsZero()
	}
	if state != nil {
		p.own.store = store.NewCells(state, l.state.limits)
	}
	if p.Open(start); p.startUnsaved {
		l.set.commitSoon()
	}
}

// reconcile fits an input's commit to its log as it is now, and reports whether the commit is our own.
func (l *loader) reconcile(in *input, log source.Log) (book *ledger.Ledger, ours bool) {
	book, ours = ledger.Restore(log.Commit.Offset, log.Commit.Metadata)
	epoch, end := log.Commit.Epoch, book.End()
	switch {
	case log.Commit.Offset == record.NoOffset:
		book = ledger.New(log.Start)
	case log.Recreated():
		l.log.Warn("the commit is for a former topic of this name; reading the new one from the start", fieldsOf(in.ID)...)
		book = ledger.New(log.Low)
	case log.Commit.Offset > log.High && epoch == 0 && in.rewound == record.NoOffset:
		l.log.Warn("the commit is past the end of the log, which must be new; reading it from the start",
			fieldsOf(in.ID, zap.Int64("commit", log.Commit.Offset), zap.Int64("end", log.High))...)
		book = ledger.New(log.Low)
	}
	// With an epoch, the reader finds out whether the log has lost records.
	if epoch == 0 {
		book.Truncate(log.High)
	}
	if in.rewound != record.NoOffset {
		book.Truncate(in.rewound)
	}
	book.Advance(in.of.own.inbox.floor(in.index))
	l.expired(in, book.Start(), log.Low)
	book.Advance(log.Low)
	if epoch == 0 || book.End() != end {
		epoch = log.Epoch
	}
	in.history = source.History{TopicID: log.TopicID, Origin: log.Origin, End: book.End(), Epoch: epoch, Leader: log.Epoch}
	return book, ours
}
