package seek

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Repair readies a group to write the rows that its database has lost.
type Repair struct {
	Group   string    `json:"group"`
	Applied bool      `json:"applied"`
	Missing []Missing `json:"missing"`
	// Entries counts those of the state that go back.
	Entries int `json:"entries"`

	members int
	// rewind is nil without state.
	rewind *rewind
	unseen []ledgers
}

// Missing is a range of offsets of which the database may lack the writes.
type Missing struct {
	Group     string `json:"group"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// ledgers are what Kafka and the database each know of an input.
type ledgers struct {
	topic  string
	book   *ledger.Ledger
	origin ledger.Origin
	// start is the log's.
	start int64
	rows  inbox.Partition
	inbox.State
}

func (l ledgers) behind() bool { return l.Checkpoint < l.origin.Checkpoint }

// from is the first offset that the database may lack.
func (l ledgers) from() int64 { return l.FirstMissing(l.origin.FirstWritten) }

// PrepareRepair compares a group's commits with the database, and changes neither. It takes in the groups that read its
// retry topics and dead letters.
func PrepareRepair(ctx context.Context, c *remote.Cluster, db inbox.Inbox, name string) (*Repair, error) {
	r := &Repair{Group: name, Missing: []Missing{}}
	all, err := c.Groups(ctx)
	if err != nil {
		return nil, err
	}
	derived := slices.DeleteFunc(all, func(other string) bool {
		return other != name+plan.DeadLetterSuffix && !strings.HasPrefix(other, name+c.Naming.RetrySuffix)
	})
	for _, name := range append(derived, name) {
		if err := r.add(ctx, c, db, name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Repair) add(ctx context.Context, c *remote.Cluster, db inbox.Inbox, name string) error {
	group, err := c.Group(ctx, name)
	if err != nil {
		return err
	}
	r.members += len(group.Members)
	partitions, err := compare(ctx, c, db, name, group)
	if err != nil {
		return err
	}
	maps.DeleteFunc(partitions, func(_ int32, inputs []ledgers) bool { return !slices.ContainsFunc(inputs, ledgers.behind) })
	changelog, err := c.Changelog(ctx, name)
	if err != nil {
		return err
	}
	for _, p := range slices.Sorted(maps.Keys(partitions)) {
		for _, in := range partitions[p] {
			if !in.behind() {
				continue
			} else if in.from() < in.start && in.from() < in.book.End() {
				return fmt.Errorf("the database may lack the writes for %s/%d from offset %d, but Kafka has that only from %d\n"+
					"give the service a later backup, or do without the writes with `headwater seek %s --to committed`", in.topic, p, in.from(), in.start, name)
			}
			r.Missing = append(r.Missing, Missing{name, in.topic, p, in.from(), in.book.End()})
			if changelog == "" && in.Checkpoint == 0 {
				r.unseen = append(r.unseen, in)
			}
		}
	}
	if changelog != "" && len(partitions) > 0 {
		if r.rewind, err = prepareRewind(ctx, c, db, &Plan{Group: name, NoEmit: true, changelog: changelog}, group, partitions); err == nil {
			r.Entries = r.rewind.entries
		}
	}
	return err
}

// compare leaves out the commits that no checkpoint has preceded.
func compare(ctx context.Context, c *remote.Cluster, db inbox.Inbox, name string, group remote.Group) (map[int32][]ledgers, error) {
	partitions := map[int32][]ledgers{}
	for _, topic := range group.Topics() {
		described, err := c.Admin.ListTopics(ctx, c.Full(topic))
		if err != nil {
			return nil, err
		} else if !described.Has(c.Full(topic)) {
			continue
		}
		spans, err := c.Spans(ctx, topic)
		if err != nil {
			return nil, err
		}
		var topicID string
		if id := described[c.Full(topic)].ID; id != (kadm.TopicID{}) {
			topicID = base64.RawStdEncoding.EncodeToString(id[:])
		}
		for p, offset := range group.Commits[topic] {
			in := ledgers{topic: topic, start: spans[p].Start}
			in.book, _ = ledger.Restore(offset, group.Metadata[topic][p])
			if in.origin, _ = ledger.CutOrigin(group.Metadata[topic][p]); in.origin.Checkpoint == 0 || in.origin.Topic.Differs(ledger.FingerprintOf(topicID)) {
				continue
			}
			id := inbox.Name{Group: c.Full(name), TopicID: topicID, TopicPartition: record.TopicPartition{Topic: c.Full(topic), Partition: p}}
			if in.rows, in.State, err = db.Open(ctx, id); err != nil {
				return nil, err
			}
			partitions[p] = append(partitions[p], in)
		}
	}
	return partitions, nil
}

// Explain says what Apply would do, a sentence a line.
func (r *Repair) Explain() (lines []string) {
	for _, m := range r.Missing {
		lines = append(lines, fmt.Sprintf("Group %s reads %s/%d again from offset %d to %d.", m.Group, m.Topic, m.Partition, m.From, m.To))
	}
	if r.rewind != nil {
		lines = append(lines, fmt.Sprintf("Entries of its state that first go back to where the database stands: %d.", r.Entries))
	}
	if len(r.unseen) > 0 {
		lines = append(lines, "The database has never seen some of these. If your tables have their rows all the same, those are written twice.")
	}
	return append(lines, "Records whose writes the database has are left out, and nothing is emitted again.")
}

// Apply can be repeated after an interruption.
func (r *Repair) Apply(ctx context.Context, c *remote.Cluster) error {
	if r.members > 0 {
		return remote.Running(r.Group)
	}
	// Once the database knows where a partition begins, the service does the rest.
	for _, in := range r.unseen {
		if err := in.rows.Own(ctx, in.from(), 0); err != nil {
			return err
		}
	}
	if r.rewind != nil {
		if err := r.rewind.plan.transact(ctx, c, r.rewind.records); err != nil {
			return err
		}
	}
	r.Applied = true
	return nil
}
