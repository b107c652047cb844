package source

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// Topics knows which ones a listener reads, and where their failed records go.
type Topics struct {
	log      *zap.Logger
	listener *plan.Listener
	clusters *cluster.Set
	cluster  *cluster.Cluster
	// exits maps the full names of the retry and dead-letter topics to *record.Topic.
	exits sync.Map
	// lookNow ends the wait for the next look at what matches a pattern.
	lookNow wait.Signal
}

// NewTopics takes a listener whose topics are declared on the clusters.
func NewTopics(l *plan.Listener, clusters *cluster.Set, log *zap.Logger) *Topics {
	return &Topics{log: log, listener: l, clusters: clusters, cluster: clusters.Of(l.Home()), lookNow: make(wait.Signal, 1)}
}

// LookNow has a pattern matched again without delay.
func (t *Topics) LookNow() { t.lookNow.Send() }

// Exit returns the retry or dead-letter topic with that full name.
func (t *Topics) Exit(name string) *record.Topic {
	topic, _ := t.exits.Load(name)
	return topic.(*record.Topic)
}

// Written returns all that the listener's commits can write to, and notes the exits among them.
func (t *Topics) Written() (all []*record.Topic) {
	l := t.listener
	for _, name := range l.Outputs {
		all = append(all, t.clusters.Topic(name))
	}
	for _, name := range l.Topics {
		for _, exit := range l.Exits(name) {
			topic := t.clusters.Topic(exit)
			t.exits.Store(topic.Name, topic)
			all = append(all, topic)
		}
	}
	if len(l.Stores) > 0 {
		all = append(all, t.clusters.Topic(l.Changelog()))
	} else if l.Pattern != "" {
		all = append(all, cluster.Unadopted(l))
	}
	return all
}

// Read returns the full names of those that the listener is to read by now.
func (t *Topics) Read(ctx context.Context) (names []string, err error) {
	if t.listener.Pattern != "" {
		names, err = t.cluster.Matching(ctx, t.listener)
		for i := range names {
			names[i] += t.listener.Suffix
		}
	}
	for _, name := range t.listener.Topics {
		names = append(names, t.clusters.Topic(name).Name)
	}
	return names, err
}

// Follow passes on the topics, and with a pattern each change to them. A client could follow a
// pattern, but would take in a topic before its dead-letter topic exists.
func (t *Topics) Follow(ctx context.Context, subscribe func([]string)) error {
	var current []string
	for first := true; ctx.Err() == nil; {
		pause := t.cluster.Config.MetadataRefresh()
		names, err := t.Read(ctx)
		switch {
		case t.listener.Pattern == "":
			subscribe(names)
			return nil
		case t.cluster.Config.Fatal(err):
			return err
		case err != nil:
			t.log.Warn("listing the topics", zap.Error(err))
			pause = time.Second
		default:
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(current, name) && !t.adopt(ctx, name) })
			if first || !slices.Equal(names, current) {
				current, first = names, false
				subscribe(names)
			}
		}
		select {
		case <-time.After(pause):
		case <-t.lookNow:
		case <-ctx.Done():
		}
	}
	return nil
}

func (t *Topics) adopt(ctx context.Context, name string) bool {
	exits, err := t.cluster.Adopt(ctx, t.listener, strings.TrimSuffix(name, t.listener.Suffix))
	if err != nil {
		if ctx.Err() == nil {
			t.log.Error("a matching topic is not read until it has a dead-letter topic", zap.String("topic", name), zap.Error(err))
		}
		return false
	}
	for _, exit := range exits {
		t.exits.LoadOrStore(exit.Name, exit)
	}
	return true
}

// Partitions returns those of all the topics, and whether each topic exists.
func (t *Topics) Partitions(ctx context.Context) (ids []record.TopicPartition, complete bool, _ error) {
	if err := t.cluster.Prepared(ctx); err != nil {
		return nil, false, err
	}
	names, err := t.Read(ctx)
	if len(names) == 0 {
		return nil, err == nil, err
	}
	counts, err := t.cluster.Admin.Partitions(ctx, names)
	for topic, n := range counts {
		for i := range n {
			if t.listener.Partitions == nil || slices.Contains(t.listener.Partitions, i) {
				ids = append(ids, record.TopicPartition{Topic: topic, Partition: i})
			}
		}
	}
	return ids, !slices.ContainsFunc(names, func(name string) bool { return counts[name] == 0 }), err
}
