package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/wait"
)

// consume starts the engine's parts, and outlives them. It returns an error only if it could not.
func (e *Engine) consume(drained chan<- error) error {
	life, end := context.WithCancel(context.Background())
	defer end()
	var parts sync.WaitGroup
	config := e.cluster.Config
	config.Log, config.FetchSizes = e.log, e.topics.FetchSizes(e.running, e.settings.MaxInFlightBytes)
	state, reader, err := e.newRestorer(config, parts.Go)
	if err != nil {
		return err
	} else if state != nil {
		defer func() { e.close("closing the state directory", state.stores) }()
		defer e.close("closing the changelog's reader", reader)
	}
	if e.hasStandbys() {
		follower, err := e.cluster.Client.NewReader(config.ForTailing(), e.group, state.topic.Name)
		if err != nil {
			return err
		}
		defer e.close("closing the standbys' reader", follower)
		e.assignment.standbys = state.withStandbys(follower)
	}
	readers := make([]kafka.Reader, len(e.set.steer))
	for i := 1; i < len(readers); i++ {
		if readers[i], err = e.cluster.Client.NewReader(config.ForTailing(), e.group, e.set.joined[i]); err != nil {
			return err
		}
		defer e.close("closing the reader of "+e.set.joined[i], readers[i])
	}
	member, err := e.topics.NewMember(config, kafka.Group{Name: e.group, KIP848: e.settings.KIP848, SessionTimeout: e.settings.SessionTimeout}, e.clientID(), e.assignment)
	if err != nil {
		return err
	}
	commits, identities := e.newCommitter(member), e.newIdentityWatch(state)
	readers[0] = member
	e.member.Store(&member)
	fetchers := e.newFetchers(readers, state, identities)
	rereads := &rereader{reporter: e.reporter, set: e.set, connect: func(topic string) (kafka.Reader, error) { return e.cluster.Client.NewReader(config, e.group, topic) }}
	loads := &loader{reporter: e.reporter, set: e.set, member: member, admin: e.cluster.Admin, state: state, awaitCommit: commits.awaitIdle, spawn: parts.Go}
	loads.starter = source.NewStarter(e.topics, member)
	loads.inbox = e.newInboxLoader(member, rereads.connect)
	e.assignment.life, e.assignment.awaitCommit = life, commits.awaitIdle

	switch x := commits.guarantee.(type) {
	case *commit.ExactlyOnce:
		loads.fence = x.Fence
	case *commit.PerPartition:
		loads.own = x.Own
	}

	polling, stopPolling := context.WithCancel(life)
	defer stopPolling()
	if state != nil && state.partners != nil {
		e.set.sampling.Store(true)
		e.dispatcher.Misplaced = state.partners.Check
		parts.Go(func() {
			release := sync.OnceFunc(func() {
				e.set.sampling.Store(false)
				e.set.pool.wake()
			})
			if err := state.partners.Sample(life, e.topics, config, e.group, release); err != nil {
				e.halt(fmt.Errorf("sampling the keys of the joined topics: %w", err))
			}
		})
	}
	// The idle hook's timer is set before any partition runs, since a test may move the clock as soon as one does.
	stopIdle := e.dispatcher.WatchIdle(e.running, e.set.pool.activeAt, e.halt)
	e.set.pool.start(e.settings.Workers, e.dispatcher)
	for _, f := range fetchers {
		parts.Go(func() {
			if err := f.run(life); err != nil {
				if e.halt(err); f.index == 0 {
					stopPolling()
				}
			}
		})
	}
	parts.Go(func() {
		if err := rereads.run(life); err != nil {
			e.halt(fmt.Errorf("reading a parked key's records: %w", err))
		}
	})
	parts.Go(func() { commits.run(life) })
	parts.Go(func() { e.assignment.run(life, func(all []loading) { parts.Go(func() { loads.load(life, all) }) }) })
	parts.Go(func() {
		if s := e.assignment.standbys; s != nil {
			e.startStandbys(life, s, parts.Go)
			e.warmUp(s)
		}
		if err := e.topics.Follow(e.running, func(names []string) { e.subscribe(fetchers[0], names) }); err != nil {
			e.halt(err)
		}
	})
	parts.Go(func() { loads.starter.Look(life) })
	parts.Go(func() { e.watchEnds(life) })
	parts.Go(func() { e.keepUp(life) })
	parts.Go(func() { identities.run(e.running) })
	parts.Go(func() { e.watchRebalances(e.running) })
	parts.Go(func() {
		for clock.Sleep(life, process.LogInterval) {
			e.dispatcher.LogCounts()
		}
	})
	parts.Go(func() { e.watchPositions(e.running) })
	if state != nil {
		parts.Go(func() { state.watch(life, e.set) })
		parts.Go(func() { e.keepCompacting(life) })
		parts.Go(func() {
			if err := state.reader.Run(life); err != nil {
				e.halt(fmt.Errorf("reading %s: %w", state.topic.Name, err))
			}
		})
	}

	<-e.running.Done()
	err = e.assignment.shutDown(polling)
	stopIdle()
	drained <- err

	end()
	parts.Wait()
	e.close("leaving the group", member)
	e.forgetGroup()
	e.dispatcher.LogCounts()
	e.log.Info("stopped")
	e.set.pool.dismiss()
	e.oversized.Close()
	return nil
}

func (e *Engine) close(what string, c io.Closer) {
	if err := c.Close(); err != nil {
		e.log.Warn(what, zap.Error(err))
	}
}

func (e *Engine) subscribe(f *fetcher, names []string) {
	if len(names) == 0 {
		// There is no group to join yet.
		e.assignment.joined.Store(true)
	} else {
		e.log.Info("joining", zap.String("group", e.group), zap.Strings("topics", names),
			zap.Bool("exactly_once", e.listener.ExactlyOnce), zap.Int("workers", e.settings.Workers))
	}
	if e.listener.Joined() {
		// No assignor would keep the partitions of several topics together.
		names = names[:1]
	}
	f.subscribe(names)
}

func (e *Engine) newFetchers(readers []kafka.Reader, state *restorer, identities *identityWatch) (all []*fetcher) {
	for i, reader := range readers {
		all = append(all, &fetcher{reporter: e.reporter, reader: reader, index: i, set: e.set, timeout: time.Minute + 2*e.settings.ShutdownTimeout, watchdog: &e.polling[i], identities: identities})
	}
	if state != nil {
		for i, f := range all {
			f.keys = source.NewKeyCheck(e.cluster.Admin, e.clusters.Topic(e.listener.Topics[i]), state.topic)
		}
	}
	return all
}

// newRestorer returns nil for a listener without state.
func (e *Engine) newRestorer(config kafka.Config, spawn func(func())) (*restorer, kafka.Reader, error) {
	topic := e.dispatcher.Changelog
	if topic == nil {
		return nil, nil, nil
	}
	stores, err := openStores(e.listener, e.settings, topic, e.reporter)
	if err != nil {
		return nil, nil, err
	}
	reader, err := e.cluster.Client.NewReader(config, e.group, topic.Name)
	if err != nil {
		return nil, nil, errors.Join(err, stores.Close())
	}
	return &restorer{
		reporter: e.reporter, listener: e.listener, group: e.group, cluster: e.cluster, source: e.clusters.Topic(e.listener.Topics[0]),
		topic: topic, reader: source.NewRanges(reader), stores: stores, full: &e.set.diskFull, spawn: spawn,
		partners: source.NewPartners(e.set.joined, topic.Facts().Partitions), limits: cellLimits(e.listener, e.settings, int(topic.Facts().Partitions)),
	}, reader, nil
}

func (e *Engine) newCommitter(member kafka.Member) *committer {
	c := &committer{
		reporter: e.reporter, set: e.set, interval: e.settings.CommitInterval, watchdog: &e.committing, committing: make(wait.Semaphore, 1),
		changelog: e.dispatcher.Changelog, clusters: e.clusters, guarantee: commit.AtLeastOnce{Writer: e.newWriter(), Member: member},
	}
	if e.listener.ExactlyOnce && e.listener.Partitions != nil {
		c.guarantee = commit.NewPerPartition(member, e.group, e.topics.Written(), e.settings.TransactionTimeout)
	} else if e.listener.ExactlyOnce {
		c.guarantee = commit.NewExactlyOnce(member, e.set.lowest, e.group, e.topics.Written(), e.settings.TransactionTimeout)
	}
	return c
}

func (e *Engine) newWriter() *commit.Writer {
	return &commit.Writer{Clusters: e.clusters, Topics: e.topics.Written(), Log: e.log}
}

// forgetGroup deletes a broadcast listener's group, which no one will use again.
// Otherwise it expires with its commits.
func (e *Engine) forgetGroup() {
	if e.listener.Broadcast {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := e.cluster.Admin.DeleteGroup(ctx, e.group); err != nil {
			e.log.Debug("deleting the group", zap.Error(err))
		}
	}
}
