package engine

import (
	"encoding/json"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/task/ledger"
)

// encodeState returns a cut's changelog records, of which the last says how far they reflect its inputs.
func (c cut) encodeState(topic *record.Topic) ([]*record.Out, error) {
	if c.Changes.Len() == 0 && len(c.Steps) == 0 && !c.noteAhead {
		return nil, nil
	}
	changes, err := c.Changes.Encode(topic, c.of.id.Partition)
	inputs := changelog.Inputs{}
	for i, commit := range c.Commits() {
		h := c.histories[i]
		inputs[commit.Topic] = changelog.Input{
			Commit: changelog.Commit{Offset: commit.Offset, Metadata: commit.Metadata},
			Epoch:  int32(h.Epoch), Cluster: uint32(h.Origin.Cluster), Topic: uint32(h.Origin.Topic), Checkpoint: h.Origin.Checkpoint, Steps: c.steps,
		}
	}
	// Numbers and strings always encode.
	value, _ := json.Marshal(inputs)
	return append(changes, &record.Out{Topic: topic, Partition: c.of.id.Partition, Key: changelog.InputsKey.Bytes(), Value: value, Change: true}), err
}

// keepUpWithState returns the commit to go on from. That is the state's own if someone has moved the
// group's back under it, since the records in between would count twice.
func (l *loader) keepUpWithState(log source.Log, noted changelog.Input) record.Commit {
	commit := log.Commit
	book, known := ledger.Restore(noted.Offset, noted.Metadata)
	_, ours := ledger.Restore(commit.Offset, commit.Metadata)
	switch {
	case !known || commit.Metadata == changelog.Sought || book.End() > log.High,
		log.Origin.Cluster.Differs(ledger.Fingerprint(noted.Cluster)) || log.Origin.Topic.Differs(ledger.Fingerprint(noted.Topic)):
		return commit
	case ours && (commit.Offset >= noted.Offset || log.Committed == ledger.Origin{}), !ours && commit.Offset >= book.End():
		// A commit with no origin is by a release that leaves the note as it is.
		return commit
	}
	book.Skip(commit.Offset)
	const goingOn = "going on from the state, since those records would count twice; to read them again, use `headwater seek`"
	if fields := fieldsOf(commit.TopicPartition, zap.Int64("commit", commit.Offset), zap.Int64("state", book.Offset())); ours {
		l.log.Error("the group's own commit is behind its state; unless it was restored from a copy, Kafka has committed only a part of a transaction, "+
			"and what that emitted may be missing; "+goingOn, fields...)
	} else {
		l.log.Warn("the commit was deleted, or set by another program behind what the state has; "+goingOn, fields...)
	}
	if commit.Offset, commit.Metadata = book.Offset(), book.Metadata(); log.Epoch != 0 {
		commit.Epoch = record.LeaderEpoch(noted.Epoch)
	}
	return commit
}
