package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/store/timeline"
)

// restorer gives partitions their state. A nil one is that of a listener without state.
type restorer struct {
	reporter
	listener *plan.Listener
	group    string
	cluster  *cluster.Cluster
	// source is the topic that the listener reads, and topic its changelog.
	source, topic *record.Topic
	reader        *changelog.Restorer
	stores        store.Provider
	limits        store.Limits
	// partners is nil unless topics with several partitions are joined.
	partners *partnerCheck
	// full is set while the stores have too little room.
	full *atomic.Bool
	// spawn runs a function that ends with a partition's ownership.
	spawn func(func())
}

const (
	// recentKeys is how many keys with windows or timers stay unpacked in all partitions together.
	recentKeys = 4000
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
			return store.Packing{InMemory: codecs, Recent: max(64, recentKeys/int(topic.Facts().Partitions))}, nil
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

func (r *restorer) changelogOf(id record.TopicPartition) record.TopicPartition {
	return record.TopicPartition{Topic: r.topic.Name, Partition: id.Partition}
}

// withChangelog returns the topics of the partitions and the changelog, if there is one, and that alone.
func (r *restorer) withChangelog(ids []record.TopicPartition) (topics []string, changelog string) {
	if r != nil {
		topics, changelog = []string{r.topic.Name}, r.topic.Name
	}
	for _, id := range ids {
		if !slices.Contains(topics, id.Topic) {
			topics = append(topics, id.Topic)
		}
	}
	return topics, changelog
}

// changelogs describes those of the partitions. It leaves out the ones without an answer.
func (r *restorer) changelogs(ctx context.Context, ids []record.TopicPartition, identity kafka.Identity) (_ map[record.TopicPartition]store.Changelog, err error) {
	all, log := map[record.TopicPartition]store.Changelog{}, store.Changelog{Now: time.Now()}
	var own []record.TopicPartition
	for _, id := range ids {
		if r == nil {
			all[id] = log
		} else if own = append(own, r.changelogOf(id)); id.Partition >= r.topic.Facts().Partitions {
			return nil, cluster.PartitionCountChanged(r.source, r.topic, slices.MaxFunc(ids, compare).Partition+1)
		}
	}
	if r == nil {
		return all, nil
	}
	if _, exists := identity.Topics[r.topic.Name]; !exists {
		return nil, fmt.Errorf("topic %s does not exist", r.topic.Name)
	}
	// A checkpoint is judged by these, and by bounds that are taken after them.
	if r.listener.Disk != nil {
		log.TopicID = identity.Topics[r.topic.Name].ID
		if log.TombstonesLast, err = r.cluster.TombstonesLast(ctx, r.topic.Name); err != nil {
			return nil, err
		}
	}
	bounds, err := r.cluster.Admin.Bounds(ctx, own)
	for id, b := range bounds {
		log.Low, log.High = b.Low, b.High
		all[record.TopicPartition{Topic: r.source.Name, Partition: id.Partition}] = log
	}
	return all, err
}

// restore returns no alarms for a listener without windows or timers.
func (r *restorer) restore(p loading, logs []inputLog, log store.Changelog) (state store.Store, alarms *partition.Alarms, err error) {
	if r == nil {
		return nil, nil, nil
	}
	start, from, commit := time.Now(), r.changelogOf(p.id), logs[0].commit
	if err := r.checkLeader(logs, log); err != nil {
		return nil, nil, err
	}
	if book, _ := ledger.Restore(commit.Offset, commit.Metadata); book.Changelog && log.High == 0 {
		return nil, nil, r.lost(fmt.Sprintf("%s is empty, although the commit of %s says that it had state", from, p.id))
	} else if was := logs[0].committed; was.ChangelogEnd > 0 && was.Changelog.Differs(logs[0].origin.Changelog) {
		return nil, nil, r.lost(fmt.Sprintf("%s is not the topic that had the state of %s", from.Topic, p.id))
	}
	state, empty, err := r.read(p, log)
	if err == nil && r.listener.Timed() {
		alarms = partition.NewAlarms()
		err = timeline.Wakes(state, alarms.Set)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("restoring from %s: %w", from, err)
	}
	if !empty && commit.Offset == record.NoOffset {
		return nil, nil, fmt.Errorf("%s holds state, but group %s has no commit for %s (commits expire when a group goes unused, by default for a week); "+
			"reading from the start would count every record twice; set the group's offsets to where it stopped, or delete topic %s to rebuild the state",
			from, r.group, p.id, from.Topic)
	}
	r.partners.learnState(p.id.Partition, state, r.listener.Stores)
	r.metrics.Restores.Observe(time.Since(start).Seconds())
	r.log.Debug("state restored", p.fields(zap.Duration("took", time.Since(start)))...)
	return state, alarms, nil
}

// checkLeader refuses a new first topic. During a rolling update the group would share out both
// the old one and the new, and two replicas would own the same state.
func (r *restorer) checkLeader(logs []inputLog, changes store.Changelog) error {
	for i, log := range logs {
		book, ours := ledger.Restore(log.commit.Offset, log.commit.Metadata)
		if i > 0 && ours && !book.Follows && changes.High > 0 {
			return fmt.Errorf("the state of group %s is shared out by topic %s, which must stay first in listener.Topics; name new topics after it", r.group, log.commit.Topic)
		}
	}
	if book, _ := ledger.Restore(logs[0].commit.Offset, logs[0].commit.Metadata); book.Follows {
		return fmt.Errorf("the state of group %s is shared out by another topic than %s, which must stay first in listener.Topics; "+
			"to do without it, stop all replicas and run `headwater seek %s --to committed --keep-state`", r.group, r.source.Name, r.localGroup())
	}
	return nil
}

// moveMarks names the commit that `headwater state repartition` leaves until it has finished.
func (r *restorer) moveMarks() []record.TopicPartition {
	if r == nil {
		return nil
	}
	return []record.TopicPartition{{Topic: r.topic.Name}}
}

func (r *restorer) checkMove(commits map[record.TopicPartition]record.Commit) error {
	for _, id := range r.moveMarks() {
		if mark, known := commits[id]; !known {
			return errors.New("the group's commits are not known yet")
		} else if mark.Metadata == changelog.Moving {
			return fmt.Errorf("the state of group %s is being moved to more partitions, so %w; run `headwater state repartition %s` again if it was interrupted",
				r.group, cluster.ErrPartitionCount, r.localGroup())
		}
	}
	return nil
}

func (r *restorer) localGroup() string { return strings.TrimPrefix(r.group, r.cluster.Prefix) }

// read opens the partition's store for as long as it is owned, and adds what it lacks of the changelog.
func (r *restorer) read(p loading, log store.Changelog) (_ store.Store, empty bool, _ error) {
	if !r.awaitRoom(p.ownership.working) {
		return nil, false, context.Canceled
	}
	var told sync.Once
	state, from, err := r.stores.Open(p.ownership.working, p.id.Partition, log, func(damage error) { told.Do(func() { r.rebuild(p, damage) }) })
	opened := err == nil
	r.spawn(func() {
		<-p.ownership.held.Done()
		p.update(func() {
			if p.own == p.ownership {
				p.drop()
			}
		})
		if !opened {
			return
		} else if err := state.Close(); err != nil {
			r.log.Warn("closing the state on disk", p.fields(zap.Error(err))...)
		}
	})
	if !opened {
		return nil, false, err
	}
	err = r.reader.Restore(p.ownership.working, r.changelogOf(p.id), from, log.High, func(b kafka.Batch) error {
		p.ownership.restored.Store(min(1000, 1000*(b.Next-from)/(log.High-from)))
		r.metrics.Restored.Add(float64(len(b.Records)))
		if r.full.Load() && !r.awaitRoom(p.ownership.working) {
			return context.Canceled
		}
		return state.Restore(b.Records)
	})
	if err == nil {
		empty, err = state.Restored()
	}
	if err == nil {
		p.rebuilding.Store(false)
	}
	return state, empty, err
}

func (r *restorer) lost(evidence string) error {
	return fmt.Errorf("%s: the changelog was deleted or recreated, and the state with it; to build it again, run "+
		"`headwater seek %s --to earliest --reset-state`; to go on without it, seek with --keep-state", evidence, r.localGroup())
}

// watch holds the handlers back while the disk is full.
func (r *restorer) watch(ctx context.Context, set *partitions) {
	for wait := time.Duration(0); clock.Sleep(ctx, wait); wait = 2 * time.Second {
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
