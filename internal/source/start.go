package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Starter says where to read the partitions that have no commit.
//
// The latest records are only those of the partitions that there were when the group began. One
// that has come since is read whole. Replicas may begin side by side, so a commit for some
// partitions does not show that the others are new. Its origin says which there were.
type Starter struct {
	listener *plan.Listener
	topics   *Topics
	member   kafka.Member
	admin    kafka.Admin
	// first has the topics as this replica found them. It is set when looked is closed.
	first  kafka.Identity
	looked chan struct{}
}

// NewStarter returns one whose Look must be run.
func NewStarter(topics *Topics, member kafka.Member) *Starter {
	return &Starter{listener: topics.listener, topics: topics, member: member, admin: topics.cluster.Admin, looked: make(chan struct{})}
}

// Look notes which partitions there are, if that matters, and waits out an outage.
func (s *Starter) Look(ctx context.Context) {
	if !s.listener.Start.Equal(plan.Latest) {
		return
	}
	for range clock.Every(ctx, 100*time.Millisecond) {
		var err error
		if s.first, err = s.identify(ctx); err == nil {
			close(s.looked)
			return
		}
	}
}

func (s *Starter) identify(ctx context.Context) (kafka.Identity, error) {
	names, err := s.topics.Read(ctx)
	if err != nil || len(names) == 0 {
		return kafka.Identity{}, err
	}
	return s.admin.Identify(ctx, names)
}

// Choose sets the start of each log.
func (s *Starter) Choose(ctx context.Context, logs map[record.TopicPartition]*Log) error {
	logs = maps.Clone(logs)
	maps.DeleteFunc(logs, func(_ record.TopicPartition, log *Log) bool { return log.Commit.Offset != record.NoOffset })
	for _, log := range logs {
		log.Start = log.Low
	}
	if len(logs) == 0 || s.listener.Start.IsZero() {
		return nil
	} else if s.listener.Start.Equal(plan.Latest) {
		return s.chooseLatest(ctx, logs)
	}
	found, err := s.admin.OffsetsAt(ctx, slices.Collect(maps.Keys(logs)), s.listener.Start)
	for id, log := range logs {
		log.Start = log.High
		if offset, has := found[id]; has {
			log.Start = min(offset, log.High)
		}
	}
	return err
}

func (s *Starter) chooseLatest(ctx context.Context, logs map[record.TopicPartition]*Log) error {
	select {
	case <-s.looked:
	case <-ctx.Done():
		return ctx.Err()
	}
	now, err := s.identify(ctx)
	if err != nil {
		return err
	}
	// A pattern's topics begin together. A topic that is named begins when its name is added.
	beginning := map[string]ledger.Fingerprint{}
	for id, log := range logs {
		if first := s.first.Topics[id.Topic]; first.ID != log.TopicID || id.Partition >= first.Partitions {
			continue
		}
		name, together := id.Topic, map[string]kafka.TopicIdentity{id.Topic: now.Topics[id.Topic]}
		if s.listener.Pattern != "" {
			name, together = "", now.Topics
		}
		if _, asked := beginning[name]; !asked {
			if beginning[name], err = s.beginning(ctx, together); err != nil {
				return err
			}
		}
		if log.Origin.Latest = beginning[name]; log.Origin.Latest != 0 {
			log.Start = log.High
		}
	}
	return nil
}

// beginning returns the fingerprint of the topics' partitions, or zero if the group began with others.
func (s *Starter) beginning(ctx context.Context, topics map[string]kafka.TopicIdentity) (ledger.Fingerprint, error) {
	var ids []record.TopicPartition
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		text = fmt.Appendf(text, "%s %s %d\n", name, topics[name].ID, topics[name].Partitions)
		for p := range topics[name].Partitions {
			ids = append(ids, record.TopicPartition{Topic: name, Partition: p})
		}
	}
	these := ledger.FingerprintOf(string(text))
	if s.listener.Broadcast {
		// The group is this replica's alone.
		return these, nil
	}
	commits, err := s.member.Committed(ctx, ids)
	commits, pending := slices.DeleteFunc(commits, func(c record.Commit) bool { return c.Offset == record.NoOffset }), len(commits) < len(ids)
	if slices.ContainsFunc(commits, func(c record.Commit) bool { origin, _ := ledger.CutOrigin(c.Metadata); return origin.Latest != these }) {
		return 0, nil
	} else if len(commits) == 0 && pending {
		return 0, cmp.Or(err, errors.New("the group's other commits are not known yet"))
	}
	return these, err
}
