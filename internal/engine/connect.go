package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/committer"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/changelog"
)

// connect makes the clients and starts the helpers.
func (e *Engine) connect() error {
	l := e.listener
	written := slices.Collect(maps.Values(e.dispatcher.Topics))
	for _, name := range l.Topics {
		for _, exit := range l.Exits(name) {
			topic := e.clusters.Topic(exit)
			e.exits.Store(topic.Name, topic)
			written = append(written, topic)
		}
	}
	var err error
	group := client.Group{Name: e.group, KIP848: e.settings.KIP848, SessionTimeout: e.settings.SessionTimeout}
	if e.member, err = client.NewMember(e.client, group, (*owner)(e)); err != nil {
		return err
	}
	if e.dispatcher.Changelog != nil {
		written = append(written, e.dispatcher.Changelog)
		if err := e.startRestorer(); err != nil {
			return errors.Join(err, e.member.Close())
		}
	}
	if l.Pattern != "" {
		written = append(written, cluster.Unadopted(l))
		e.helpers.Go(func() { e.discover(e.background) })
	} else {
		e.subscribe(e.declaredTopics())
	}
	c := committer.AtLeastOnce(func(name string) client.Config { return e.clusters.Named(name).Client }, e.member, written)
	if l.ExactlyOnce {
		c = committer.ExactlyOnce(e.client, e.member, written, e.group, e.settings.TransactionTimeout)
	}
	e.helpers.Go(func() { e.commitLoop(e.background, c) })
	e.helpers.Go(func() { e.watchEnds(e.background) })
	if e.settings.KIP848 {
		e.helpers.Go(func() { e.watchJoin(e.background) })
		e.helpers.Go(func() { e.watchTimeouts(e.background) })
	}
	return nil
}

func (e *Engine) startRestorer() error {
	reader, err := client.NewReader(e.client, e.group)
	if err != nil {
		return err
	}
	e.restorer = changelog.NewRestorer(reader)
	e.helpers.Go(func() {
		reader.Warm(e.dispatcher.Changelog.Name)
		if err := errors.Join(e.restorer.Run(e.background), reader.Close()); err != nil {
			e.halt(fmt.Errorf("reading %s: %w", e.dispatcher.Changelog.Name, err))
		}
	})
	return nil
}

func (e *Engine) exit(name string) *record.Topic {
	topic, _ := e.exits.Load(name)
	return topic.(*record.Topic)
}

func (e *Engine) declaredTopics() (full []string) {
	for _, name := range e.listener.Topics {
		full = append(full, e.clusters.Topic(name).Name)
	}
	return full
}

func (e *Engine) subscribe(topics []string) {
	e.log.Info("joining", zap.String("group", e.group), zap.Strings("topics", topics),
		zap.Bool("exactly_once", e.listener.ExactlyOnce), zap.Int("workers", e.settings.Workers))
	e.subscription.Store(&topics)
	e.attention.Store(true)
}

// discover follows the topics that match the pattern. The client could do that,
// but would take in a topic before its dead-letter topic exists.
func (e *Engine) discover(ctx context.Context) {
	interval := time.Duration(max(100, e.client.Number("topic.metadata.refresh.interval.ms", 30_000))) * time.Millisecond
	var current []string
	for wait := time.Duration(0); pause(ctx, wait); {
		topics, err := e.cluster.Matching(ctx, e.listener)
		if wait = interval; client.Denied(err) {
			e.halt(err)
		}
		if err != nil {
			e.log.Warn("listing the topics", zap.Error(err))
			wait = time.Second
			continue
		}
		topics = slices.DeleteFunc(topics, func(name string) bool { return !slices.Contains(current, name) && !e.adopt(ctx, name) })
		if len(topics) == 0 {
			// There is no group to join yet.
			e.joined.Store(true)
		}
		if !slices.Equal(topics, current) {
			current = topics
			e.subscribe(topics)
		}
	}
}

func (e *Engine) adopt(ctx context.Context, name string) bool {
	letters, err := e.cluster.Adopt(ctx, e.listener, name)
	if err == nil {
		e.exits.Store(letters.Name, letters)
	} else if ctx.Err() == nil {
		e.log.Error("a matching topic is not read until it has a dead-letter topic", zap.String("topic", name), zap.Error(err))
	}
	return err == nil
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
