package franz

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
)

// leader is the broker that leads a partition.
type leader struct {
	id      int32
	epoch   record.LeaderEpoch
	topicID string
}

var noLeader = leader{id: -1}

// expect looks up the leaders of topics ahead of their first Start.
func (r *reader) expect(topics ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, topic := range topics {
		r.known[topic] = true
	}
	r.leaderless.send()
}

// leaderOf needs mu.
func (r *reader) leaderOf(tp record.TopicPartition) leader {
	if l, ok := r.leaders[tp]; ok {
		return l
	}
	r.known[tp.Topic] = true
	return noLeader
}

// followLeaders runs until Close. Every failed fetch comes through here, so this is
// where the reader backs off.
func (r *reader) followLeaders() {
	refresh := time.NewTicker(r.MetadataRefresh())
	defer refresh.Stop()
	for failures := 1; ; failures++ {
		idle := time.Now()
		select {
		case <-r.leaderless:
		case <-refresh.C:
		case <-r.open.Done():
			return
		}
		if time.Since(idle) > r.maxBackoff {
			failures = 1
		}
		if topics := r.knownTopics(); len(topics) > 0 {
			r.adopt(r.lookUp(topics))
			clock.Sleep(r.open, r.backoff(failures))
		}
	}
}

func (r *reader) knownTopics() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.known))
}

// lookUp leaves out the partitions that have no leader, and is nil without an answer.
func (r *reader) lookUp(topics []string) map[record.TopicPartition]leader {
	response, err := metadataOf(topics...).RequestWith(r.open, r.client)
	if err != nil {
		r.notice("looking for the partitions' leaders", err)
		return nil
	}
	leaders := map[record.TopicPartition]leader{}
	for _, t := range response.Topics {
		if t.Topic == nil {
			continue
		}
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil && !r.forgetUnlessRead(*t.Topic) {
			r.notice("looking for a topic's leaders", fmt.Errorf("topic %s: %w", *t.Topic, err))
		}
		for _, p := range t.Partitions {
			if p.Leader >= 0 {
				leaders[record.TopicPartition{Topic: *t.Topic, Partition: p.Partition}] = leader{p.Leader, record.LeaderEpochOf(p.LeaderEpoch), topicIDOf(t.TopicID)}
			}
		}
	}
	return leaders
}

// forgetUnlessRead stops asking about a topic that may be gone.
func (r *reader) forgetUnlessRead(topic string) (forgotten bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for tp := range r.cursors {
		if tp.Topic == topic {
			return false
		}
	}
	delete(r.known, topic)
	return true
}

// adopt points the cursors at their leaders. That includes those at a follower, which
// the leader names again if it is still in sync.
func (r *reader) adopt(leaders map[record.TopicPartition]leader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for tp, l := range leaders {
		// The broker that answered has not heard of the latest election.
		if known := r.leaders[tp]; l.topicID != "" && l.topicID == known.topicID && l.epoch != 0 && l.epoch < known.epoch {
			leaders[tp] = known
		}
	}
	if leaders != nil {
		r.leaders = leaders
	}
	for tp, c := range r.cursors {
		if l, found := leaders[tp]; found && c.ledBy(l) != *c {
			r.place(c.ledBy(l))
		} else if c.source == noLeader.id {
			r.leaderless.send()
		}
	}
}
