package engine

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/ledger"
)

// A leader that was replaced can go on answering, with a log that lacks the latest records. So a short
// log proves nothing. Only a record does: one that a later leader wrote at an offset which has been read.

// history is what an input knows of the log that it reads. The partition's lock guards it.
type history struct {
	topicID string
	origin  ledger.Origin
	// All records below end were written in epoch or before. It is zero where brokers do not tell.
	end   int64
	epoch record.LeaderEpoch
	// leader is the latest epoch that has been heard of.
	leader record.LeaderEpoch
}

func (h *history) at(offset int64) kafka.Position {
	return kafka.Position{Offset: offset, Epoch: h.epoch, TopicID: h.topicID}
}

// follow notes a batch, and reports whether its records have replaced ones that were read.
func (h *history) follow(b kafka.Batch) (replaced bool) {
	if h.epoch == 0 {
		return false
	}
	if h.leader = max(h.leader, b.Epoch); b.Epoch > h.epoch && len(b.Records) > 0 && b.First() < h.end {
		return true
	} else if b.Next > h.end {
		h.end, h.epoch = b.Next, max(h.epoch, b.Epoch)
	}
	return false
}

// believes reports whether bounds are from the latest leader that has been heard of.
func (h *history) believes(b kafka.Bounds) bool {
	if h.epoch == 0 || b.Epoch == 0 {
		return true
	}
	h.leader = max(h.leader, b.Epoch)
	return b.Epoch == h.leader
}

// inputLog is what Kafka has of an input.
type inputLog struct {
	// commit has an epoch only if that counts in this log, and no origin in its metadata. stored is as Kafka has it.
	commit, stored record.Commit
	// Bounds have no epoch if the topic has no id, since a new topic counts its leaders anew.
	kafka.Bounds
	topicID string
	// committed is the commit's origin, and origin that of the logs as they are.
	committed, origin ledger.Origin
	// start counts if there is no commit.
	start int64
}

// newInputLog takes the changelog's name, or none.
func newInputLog(commit record.Commit, bounds kafka.Bounds, now kafka.Identity, changelog string) inputLog {
	log := inputLog{commit: commit, stored: commit, Bounds: bounds, topicID: now.Topics[commit.Topic].ID}
	log.origin = ledger.Origin{Cluster: ledger.FingerprintOf(now.Cluster), Topic: ledger.FingerprintOf(log.topicID), Changelog: ledger.FingerprintOf(now.Topics[changelog].ID)}
	if log.committed, log.commit.Metadata = ledger.CutOrigin(commit.Metadata); log.committed.Cluster.Differs(log.origin.Cluster) {
		// The group was copied from another cluster, along with its topics and their offsets.
		log.committed, log.commit.Epoch = ledger.Origin{}, 0
	}
	if log.origin.Latest = log.committed.Latest; log.topicID == "" {
		log.Epoch = 0
	}
	if log.Epoch == 0 || log.recreated() || commit.Offset == record.NoOffset {
		log.commit.Epoch = 0
	}
	return log
}

// recreated reports whether the commit is for a former topic of the same name.
func (log inputLog) recreated() bool { return log.committed.Topic.Differs(log.origin.Topic) }

// checkLeaders fails while the ends of a partition's logs come from a leader that was replaced.
func checkLeaders(p loading, logs []inputLog, changes store.Changelog) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, log := range logs {
		known := log.commit.Epoch
		if h := p.inputs[i].history; h.topicID == log.topicID {
			known = max(known, h.leader)
		}
		if log.Epoch != 0 && log.Epoch < known {
			return fmt.Errorf("the broker that answers for %s is in leader epoch %d, and epoch %d has begun", log.commit.TopicPartition, log.Epoch.Number(), known.Number())
		}
	}
	// A changelog that is new, or empty and without an id, is refused as it is restored.
	if was, is := logs[0].committed, logs[0].origin; changes.High < was.ChangelogEnd && is.Changelog == was.Changelog && (is.Changelog != 0 || changes.High > 0) {
		return fmt.Errorf("the changelog of %s ends at offset %d, and its committed state at %d; unless that broker is a former leader, Kafka has lost state, "+
			"which `headwater seek --to earliest --reset-state` builds again", p.id, changes.High, was.ChangelogEnd)
	}
	return nil
}

// checkEnd refuses to handle records a second time on the mere word that a log is short, which is all
// there is to go by if the position has no epoch. floor is that of the inbox.
func (log inputLog) checkEnd(floor int64) error {
	book, _ := ledger.Restore(log.commit.Offset, log.commit.Metadata)
	end := book.End()
	if log.recreated() {
		end = 0
	}
	if log.Epoch == 0 || max(end, floor) <= log.High || log.commit.Epoch != 0 && floor <= end {
		return nil
	}
	return fmt.Errorf("%s has been handled up to offset %d, which is past the end of the log at %d; if that broker is a former leader, the next start succeeds; %w",
		log.commit.TopicPartition, max(end, floor), log.High, errSeek)
}

var errSeek = errors.New("if the log has lost records, say where to go on with `headwater seek`")

// stamp gives the commits their epochs and origins. A changelog's end is known once it is written.
func (b batch) stamp() {
	commits := b.Commits
	for _, c := range b.cuts {
		for i, plain := range c.Commits() {
			origin := c.histories[i].origin
			if i == 0 {
				origin.ChangelogEnd = c.changelogEnd()
			}
			commits[0].Epoch, commits[0].Metadata = c.histories[i].epoch, origin.AddTo(plain.Metadata)
			commits = commits[1:]
		}
	}
}

func (c cut) changelogEnd() int64 {
	end := c.histories[0].origin.ChangelogEnd
	if len(c.state) > 0 {
		end = max(end, c.state[len(c.state)-1].Next)
	}
	return end
}

// histories needs the lock.
func (o *assignedPartition) histories() (all []history) {
	for _, in := range o.inputs {
		all = append(all, in.history)
	}
	return all
}

// followsOn reports whether the log is still the one that the partition has read. It needs the lock.
func (f *fetcher) followsOn(in *input, b kafka.Batch) bool {
	if in.history.follow(b) || b.First() < in.Position() {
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
