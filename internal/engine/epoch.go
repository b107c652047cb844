package engine

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
)

// checkLeaders fails while the ends of a partition's logs come from a leader that was replaced.
func checkLeaders(p loading, logs []source.Log, changes store.Changelog) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, log := range logs {
		known := log.Commit.Epoch
		if h := p.inputs[i].history; h.TopicID == log.TopicID {
			known = max(known, h.Leader)
		}
		if log.Epoch != 0 && log.Epoch < known {
			return fmt.Errorf("the broker that answers for %s is in leader epoch %d, and epoch %d has begun", log.Commit.TopicPartition, log.Epoch.Number(), known.Number())
		}
	}
	// A changelog that is new, or empty and without an id, is refused as it is restored.
	if was, is := logs[0].Committed, logs[0].Origin; changes.High < was.ChangelogEnd && is.Changelog == was.Changelog && (is.Changelog != 0 || changes.High > 0) {
		return fmt.Errorf("the changelog of %s ends at offset %d, and its committed state at %d; unless that broker is a former leader, Kafka has lost state, "+
			"which `headwater seek --to earliest --reset-state` builds again", p.id, changes.High, was.ChangelogEnd)
	}
	return nil
}

// stamp gives the commits their epochs and origins. A changelog's end is known once it is written.
func stamp(commits []record.Commit, cuts []cut) {
	for _, c := range cuts {
		for i, plain := range c.Commits() {
			origin := c.histories[i].Origin
			if i == 0 {
				origin.ChangelogEnd = c.changelogEnd()
			}
			commits[0].Epoch, commits[0].Metadata = c.histories[i].Epoch, origin.AddTo(plain.Metadata)
			commits = commits[1:]
		}
	}
}

func (c cut) changelogEnd() int64 {
	end := c.histories[0].Origin.ChangelogEnd
	if len(c.state) > 0 {
		end = max(end, c.state[len(c.state)-1].Next)
	}
	return end
}

// histories needs the lock.
func (o *assignedPartition) histories() (all []source.History) {
	for _, in := range o.inputs {
		all = append(all, in.history)
	}
	return all
}

// followsOn reports whether the log is still the one that the partition has read. It needs the lock.
func (f *fetcher) followsOn(in *input, b kafka.Batch) bool {
	if in.history.Follow(b) || b.First() < in.Position() {
		f.log.Warn("the log was truncated or recreated; reading it again from the new position",
			fieldsOf(in.ID, zap.Int64("was_at", in.Position()), zap.Int64("offset", b.First()))...)
		in.rewound = b.First()
		in.of.drop()
		return false
	}
	// Most gaps are markers or compaction. Only the log's start tells.
	f.expired(in, in.Position(), min(b.First(), b.LogStart))
	return true
}
