package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/partition"
)

// restorer gives partitions their state. A nil one is that of a listener without state.
type restorer struct {
	reporter
	listener *plan.Listener
	group    string
	cluster  *cluster.Cluster
	// source is the topic that the listener reads, and topic its changelog.
	source, topic *record.Topic
	reader        *source.Ranges
	stores        store.Provider
	limits        store.Limits
	// partners is nil unless topics with several partitions are joined.
	partners *source.Partners
	// full is set while the stores have too little room.
	full *atomic.Bool
	// spawn runs a function that ends with a partition's ownership.
	spawn func(func())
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
func (r *restorer) restore(p loading, logs []source.Log, log store.Changelog) (state store.Store, alarms *partition.Alarms, err error) {
	if r == nil {
		return nil, nil, nil
	}
	start, from, commit := time.Now(), r.changelogOf(p.id), logs[0].Commit
	if err := cmp.Or(r.checkLeader(logs, log), r.checkChangelog(p.id, logs[0], log)); err != nil {
		return nil, nil, err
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
	forms := source.FormsIn(state, r.listener.Stores)
	p.update(func() { p.keyForms = forms })
	r.partners.LearnState(p.id.Partition, state, r.listener.Stores)
	r.metrics.Restores.Observe(time.Since(start).Seconds())
	r.log.Debug("state restored", p.fields(zap.Duration("took", time.Since(start)))...)
	return state, alarms, nil
}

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
	err = r.reader.Read(p.ownership.working, r.changelogOf(p.id), kafka.Position{Offset: from}, log.High, func(b kafka.Batch) error {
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
