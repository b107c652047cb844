package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/ledger"
)

// checkChangelog refuses one that is not the topic, or lacks the records, that the commit was made with.
func (r *restorer) checkChangelog(id record.TopicPartition, first source.Log, changes store.Changelog) error {
	from := r.changelogOf(id)
	if book, _ := ledger.Restore(first.Commit.Offset, first.Commit.Metadata); book.Changelog && changes.High == 0 {
		return r.lost(fmt.Sprintf("%s is empty, although the commit of %s says that it had state", from, id))
	} else if was := first.Committed; was.ChangelogEnd > 0 && was.Changelog.Differs(first.Origin.Changelog) {
		return r.lost(fmt.Sprintf("%s is not the topic that had the state of %s", from.Topic, id))
	}
	return nil
}

// checkLeader refuses a new first topic. During a rolling update the group would share out both
// the old one and the new, and two replicas would own the same state.
func (r *restorer) checkLeader(logs []source.Log, changes store.Changelog) error {
	for i, log := range logs {
		book, ours := ledger.Restore(log.Commit.Offset, log.Commit.Metadata)
		if i > 0 && ours && !book.Follows && changes.High > 0 {
			return fmt.Errorf("the state of group %s is shared out by topic %s, which must stay first in listener.Topics; name new topics after it", r.group, log.Commit.Topic)
		}
	}
	if book, _ := ledger.Restore(logs[0].Commit.Offset, logs[0].Commit.Metadata); book.Follows {
		return fmt.Errorf("the state of group %s is shared out by another topic than %s, which must stay first in listener.Topics; "+
			"to do without it, stop all replicas and run `headwater seek %s --to committed --keep-state`", r.group, r.source.Name, r.localGroup())
	}
	return nil
}

// moveNotes names the commit that `headwater state repartition` leaves until it has finished.
func (r *restorer) moveNotes() []record.TopicPartition {
	if r == nil {
		return nil
	}
	return []record.TopicPartition{{Topic: r.topic.Name}}
}

func (r *restorer) checkMove(commits map[record.TopicPartition]record.Commit) error {
	for _, id := range r.moveNotes() {
		if note, known := commits[id]; !known {
			return errors.New("the group's commits are not known yet")
		} else if note.Metadata == changelog.Moving {
			return fmt.Errorf("the state of group %s is being moved to more partitions, so %w; run `headwater state repartition %s` again if it was interrupted",
				r.group, cluster.ErrPartitionCount, r.localGroup())
		}
	}
	return nil
}

func (r *restorer) localGroup() string { return strings.TrimPrefix(r.group, r.cluster.Prefix) }

func (r *restorer) lost(evidence string) error {
	return fmt.Errorf("%s: the changelog was deleted or recreated, and the state with it; to build it again, run "+
		"`headwater seek %s --to earliest --reset-state`; to go on without it, seek with --keep-state", evidence, r.localGroup())
}
