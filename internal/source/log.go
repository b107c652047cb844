package source

import (
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// A leader that was replaced can go on answering, with a log that lacks the latest records. So a short
// log proves nothing. Only a record does: one that a later leader wrote at an offset which has been read.

// History is what an input knows of the log that it reads. The partition's lock guards it.
type History struct {
	TopicID string
	Origin  ledger.Origin
	// All records below End were written in Epoch or before. It is zero where brokers do not tell.
	End   int64
	Epoch record.LeaderEpoch
	// Leader is the latest epoch that has been heard of.
	Leader record.LeaderEpoch
}

// At returns the position of an offset in that log.
func (h *History) At(offset int64) kafka.Position {
	return kafka.Position{Offset: offset, Epoch: h.Epoch, TopicID: h.TopicID}
}

// Follow notes a batch, and reports whether its records have replaced ones that were read.
func (h *History) Follow(b kafka.Batch) (replaced bool) {
	if h.Epoch == 0 {
		return false
	}
	if h.Leader = max(h.Leader, b.Epoch); b.Epoch > h.Epoch && len(b.Records) > 0 && b.First() < h.End {
		return true
	} else if b.Next > h.End {
		h.End, h.Epoch = b.Next, max(h.Epoch, b.Epoch)
	}
	return false
}

// Believes reports whether bounds are from the latest leader that has been heard of.
func (h *History) Believes(b kafka.Bounds) bool {
	if h.Epoch == 0 || b.Epoch == 0 {
		return true
	}
	h.Leader = max(h.Leader, b.Epoch)
	return b.Epoch == h.Leader
}

// Log is what Kafka has of an input.
type Log struct {
	// Commit has an epoch only if that counts in this log, and no origin in its metadata. Stored is as Kafka has it.
	Commit, Stored record.Commit
	// Bounds have no epoch if the topic has no id, since a new topic counts its leaders anew.
	kafka.Bounds
	TopicID string
	// Committed is the commit's origin, and Origin that of the logs as they are.
	Committed, Origin ledger.Origin
	// Start counts if there is no commit.
	Start int64
}

// NewLog takes the changelog's name, or none.
func NewLog(commit record.Commit, bounds kafka.Bounds, now kafka.Identity, changelog string) Log {
	log := Log{Commit: commit, Stored: commit, Bounds: bounds, TopicID: now.Topics[commit.Topic].ID}
	log.Origin = ledger.Origin{Cluster: ledger.FingerprintOf(now.Cluster), Topic: ledger.FingerprintOf(log.TopicID), Changelog: ledger.FingerprintOf(now.Topics[changelog].ID)}
	if log.Committed, log.Commit.Metadata = ledger.CutOrigin(commit.Metadata); log.Committed.Cluster.Differs(log.Origin.Cluster) {
		// The group was copied from another cluster, along with its topics and their offsets.
		log.Committed, log.Commit.Epoch = ledger.Origin{}, 0
	}
	if log.Origin.Latest = log.Committed.Latest; log.TopicID == "" {
		log.Epoch = 0
	}
	if log.Epoch == 0 || log.Recreated() || commit.Offset == record.NoOffset {
		log.Commit.Epoch = 0
	}
	return log
}

// Recreated reports whether the commit is for a former topic of the same name.
func (log Log) Recreated() bool { return log.Committed.Topic.Differs(log.Origin.Topic) }

// CheckEnd refuses to handle records a second time on the mere word that a log is short, which is all
// there is to go by if the position has no epoch. floor is that of the inbox.
func (log Log) CheckEnd(floor int64) error {
	book, _ := ledger.Restore(log.Commit.Offset, log.Commit.Metadata)
	end := book.End()
	if log.Recreated() {
		end = 0
	}
	if log.Epoch == 0 || max(end, floor) <= log.High || log.Commit.Epoch != 0 && floor <= end {
		return nil
	}
	return fmt.Errorf("%s has been handled up to offset %d, which is past the end of the log at %d; if that broker is a former leader, the next start succeeds; %w",
		log.Commit.TopicPartition, max(end, floor), log.High, errSeek)
}

var errSeek = errors.New("if the log has lost records, say where to go on with `headwater seek`")

// Foreign reports whether there is a commit, and another program has made it.
func (log Log) Foreign() bool {
	_, ours := ledger.Restore(log.Commit.Offset, log.Commit.Metadata)
	return !ours && log.Commit.Offset != record.NoOffset
}
