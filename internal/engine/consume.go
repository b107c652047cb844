package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/changelog"
)

// consume starts the engine's parts, and outlives them. It returns an error only if it could not.
func (e *Engine) consume(drained chan<- error) error {
	life, end := context.WithCancel(context.Background())
	defer end()
	var parts sync.WaitGroup
	config := e.cluster.Config
	config.Log = e.log
	state, reader, err := e.newRestorer(config, parts.Go)
	if err != nil {
		return err
	} else if state != nil {
		defer e.close("closing the state directory", state.stores)
		defer e.close("closing the changelog's reader", reader)
	}
	member, err := e.cluster.Client.NewMember(config.As(e.clientID()), kafka.Group{Name: e.group, KIP848: e.settings.KIP848, SessionTimeout: e.settings.SessionTimeout}, e.assignment)
	if err != nil {
		return err
	}
	commits := e.newCommitter(member)
	fetches := &fetcher{reporter: e.reporter, member: member, set: e.set, timeout: time.Minute + 2*e.settings.ShutdownTimeout, watchdog: &e.polling}
	rereads := &rereader{reporter: e.reporter, set: e.set, connect: func(topic string) (kafka.Reader, error) { return e.cluster.Client.NewReader(config, e.group, topic) }}
	loads := &loader{reporter: e.reporter, set: e.set, member: member, admin: e.cluster.Admin, state: state, awaitCommit: commits.awaitIdle, spawn: parts.Go}
	loads.inbox, commits.committed = e.newInboxLoader(member), e.dispatcher.Committed
	e.assignment.life, e.assignment.awaitCommit = life, commits.awaitIdle

	if state != nil {
		fetches.keys = &keyCheck{admin: e.cluster.Admin, source: state.source, changelog: state.topic, vouched: map[int32]int64{}}
	}
	if x, ok := commits.guarantee.(*exactlyOnce); ok {
		loads.fence = x.fence
	}

	polling, stopPolling := context.WithCancel(life)
	defer stopPolling()
	e.set.pool.start(e.settings.Workers, e.dispatcher.Attempt)
	parts.Go(func() {
		if err := fetches.run(life); err != nil {
			e.halt(err)
			stopPolling()
		}
	})
	parts.Go(func() {
		if err := rereads.run(life); err != nil {
			e.halt(fmt.Errorf("reading a parked key's records: %w", err))
		}
	})
	parts.Go(func() { commits.run(life) })
	parts.Go(func() { e.assignment.run(life, func(all []loading) { parts.Go(func() { loads.load(life, all) }) }) })
	parts.Go(func() { e.topics.follow(e.running, func(names []string) { e.subscribe(fetches, names) }) })
	parts.Go(func() { e.watchEnds(life) })
	parts.Go(func() {
		for pause(life, handle.LogInterval) {
			e.dispatcher.LogCounts()
		}
	})
	parts.Go(func() { e.watchPositions(e.running) })
	if state != nil {
		parts.Go(func() { state.watch(life, e.set) })
		parts.Go(func() {
			if err := state.reader.Run(life); err != nil {
				e.halt(fmt.Errorf("reading %s: %w", state.topic.Name, err))
			}
		})
	}
	stopIdle := e.dispatcher.WatchIdle(e.running, e.set.pool.activeAt, e.halt)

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
	f.subscribe(names)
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
		topic: topic, reader: changelog.NewRestorer(reader), stores: stores, full: &e.set.diskFull, spawn: spawn,
	}, reader, nil
}

func (e *Engine) newCommitter(member kafka.Member) *committer {
	written := e.topics.written()
	c := &committer{
		reporter: e.reporter, set: e.set, interval: e.settings.CommitInterval, watchdog: &e.committing, committing: make(semaphore, 1),
		relearn: func(ctx context.Context, t *record.Topic) error { return e.clusters.Named(t.Cluster).Relearn(ctx, t) },
	}
	if e.listener.ExactlyOnce {
		c.guarantee = newExactlyOnce(member, e.set, e.group, written, e.settings.TransactionTimeout)
		return c
	}
	c.guarantee = &atLeastOnce{member: member, producers: map[string]kafka.Producer{}, newProducer: func(name string) (kafka.Producer, error) {
		to := e.clusters.Named(name)
		return to.Client.NewProducer(to.Config, kafka.ProducerOptions{
			Topics: slices.DeleteFunc(slices.Clone(written), func(t *record.Topic) bool { return t.Cluster != name }),
		})
	}}
	return c
}

// forgetGroup deletes a broadcast listener's group, which no one will use again.
// Otherwise it expires with its commits.
func (e *Engine) forgetGroup() {
	if e.listener.Broadcast {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if err := e.cluster.Admin.DeleteGroup(ctx, e.group); err != nil {
			e.log.Debug("deleting the group", zap.Error(err))
		}
	}
}
