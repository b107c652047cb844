package console

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
)

// lettersKey is a listener's group, and the name of a dead-letter topic on its cluster.
type lettersKey struct{ group, topic string }

// deadLetters are one listener's in one topic.
type deadLetters struct {
	cluster letters.Service
	// topic has no prefix. group is the one that the letters name, and router is that group's.
	topic, group string
	router       *plan.Router
	// listener is the one whose records failed last, and so says where they may be replayed to.
	listener *plan.Listener

	// mu is held while the index reads.
	mu     sync.Mutex
	index  letters.Index
	latest polled[pending]
}

// pending is never changed once it is made.
type pending struct {
	// entries has the newest first.
	entries []letters.Entry
	ends    map[int32]int64
	partial bool
}

// waiting counts pending dead letters.
type waiting struct {
	Topic string `json:"topic"`
	freshness
	Count int `json:"count"`
	// Partial is set if the topic has older letters than were counted.
	Partial bool `json:"partial"`
	// Causes come from headers, and so are for those who have the token.
	Causes map[string]int `json:"causes"`
}

func (c *Console) waitingLetters(patience context.Context, l *watched, g group, unlocked bool) []waiting {
	topics := l.deadLetterTopics(g)
	all := make([]waiting, len(topics))
	var asking sync.WaitGroup
	for i, topic := range topics {
		asking.Go(func() {
			d := c.deadLettersOf(l, topic)
			p, f := d.latest.get(patience, c.polls, d.update)
			all[i] = waiting{l.cluster.Prefix + topic, f, len(p.entries), p.partial, map[string]int{}}
			if unlocked {
				for _, e := range p.entries {
					if cause := e.Cause(); len(all[i].Causes) < maxCauses || all[i].Causes[cause] > 0 {
						all[i].Causes[cause]++
					}
				}
			}
		})
	}
	asking.Wait()
	return all
}

const maxCauses = 30

// deadLetterTopics returns names without the cluster or the prefix. The letters of a retry
// topic's listener are shown with its parent.
func (l *watched) deadLetterTopics(g group) (topics []string) {
	read := slices.Clone(l.Topics)
	if l.Pattern != "" {
		for _, p := range g.partitions {
			read = append(read, strings.TrimPrefix(p.Topic, l.cluster.Prefix))
		}
	}
	for _, topic := range slices.Compact(read) {
		for _, exit := range l.DeadLetterTopics(topic) {
			if _, local := plan.SplitTopic(exit); !l.ReadsRetries() && !slices.Contains(topics, local) {
				topics = append(topics, local)
			}
		}
	}
	return topics
}

func (c *Console) deadLettersOf(l *watched, topic string) *deadLetters {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := lettersKey{l.Group, l.cluster.Prefix + topic}
	if c.letters[key] == nil {
		failedIn := cmp.Or(c.listener(l.Parent), l)
		c.letters[key] = &deadLetters{cluster: letters.Service{Cluster: l.cluster, Group: l.engine.GroupID()}, topic: topic, group: failedIn.Group, router: &failedIn.Router, listener: l.Listener}
	}
	return c.letters[key]
}

func (d *deadLetters) open(ctx context.Context) (*letters.Topic, error) {
	l := d.listener
	_, bare := plan.SplitTopic(l.Home())
	home := strings.TrimSuffix(l.Home(), bare)
	if source, _ := l.Naming.SourceOf(d.topic); l.Reads(home+source) && l.DeadLetters(source, nil) == d.topic {
		return letters.Open(ctx, d.cluster, l.Naming, d.topic)
	}
	return letters.OpenShared(ctx, d.cluster, d.topic, func(source string) bool { return l.Reads(home + source) })
}

// update reads what has been written since the last time.
func (d *deadLetters) update(ctx context.Context) (pending, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	topic, err := d.open(ctx)
	if errors.Is(err, letters.ErrNoTopic) {
		return pending{}, nil
	} else if err == nil {
		err = d.index.Update(ctx, topic)
	}
	if err != nil {
		return pending{}, kafka.Explain(err)
	}
	entries := d.index.Pending(d.group)
	slices.SortFunc(entries, letters.NewestFirst)
	return pending{entries, topic.Ends(), d.index.Partial}, nil
}
