package seek

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/state/changelog"
)

const (
	// resetTimeout has to cover a tombstone for each entry of the state.
	resetTimeout  = 5 * time.Minute
	recordsAtOnce = 10_000
)

// Apply carries the plan out. No record above the new commits counts as finished.
func (p *Plan) Apply(ctx context.Context, c *remote.Cluster) (err error) {
	switch {
	case p.Members > 0:
		return remote.Running(p.Group)
	case p.State == Undecided:
		return errors.New("nothing was moved: add --reset-state or --keep-state")
	case p.State == Reset:
		err = p.transact(ctx, c, func(ctx context.Context) ([]*kgo.Record, error) { return p.emptying(ctx, c) })
	default:
		err = p.commit(ctx, c)
	}
	p.Applied = err == nil
	return err
}

func (p *Plan) commit(ctx context.Context, c *remote.Cluster) error {
	var offsets kadm.Offsets
	var metadata string
	if p.State == Keep {
		// Otherwise the service would go on from where its state stands.
		metadata = changelog.Sought
	}
	for _, m := range p.Moves {
		offsets.Add(kadm.Offset{Topic: c.Full(m.Topic), Partition: m.Partition, At: m.To, LeaderEpoch: -1, Metadata: metadata})
	}
	return c.Commit(ctx, p.Group, offsets)
}

// emptying returns the records that delete the state, and that note the rebuild.
func (p *Plan) emptying(ctx context.Context, c *remote.Cluster) ([]*kgo.Record, error) {
	entries, err := p.entries(ctx, c)
	if err != nil {
		return nil, err
	}
	tombstones := make([]*kgo.Record, len(entries))
	for i, e := range entries {
		tombstones[i] = &kgo.Record{Topic: c.Full(p.changelog), Partition: e.Partition, Key: e.Bytes()}
	}
	notes, err := p.rebuildNotes(ctx, c, entries)
	return append(tombstones, notes...), err
}

// transact changes the state and moves the commits in one transaction, so that an
// interruption leaves both as they were. The changelog keeps its configuration.
func (p *Plan) transact(ctx context.Context, c *remote.Cluster, changes func(context.Context) ([]*kgo.Record, error)) error {
	config, err := c.TopicConfig(ctx, p.changelog)
	if err != nil {
		return err
	}
	t, err := c.TakeOver(ctx, p.Group+"-seek", resetTimeout, config)
	if err != nil {
		return err
	}
	defer t.Close()
	records, err := changes(ctx)
	if err != nil {
		return err
	}
	return t.Transact(ctx, func(uninterrupted context.Context) error {
		var done int64
		for some := range slices.Chunk(records, recordsAtOnce) {
			if _, err := c.Write(uninterrupted, t.Client, some); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			done += int64(len(some))
			c.Progress("changing the state", done, int64(len(records)))
		}
		if err := p.commitInTransaction(uninterrupted, c, t); err != nil {
			return err
		}
		// Kafka takes such commits even for a running group. A replica that joins
		// from here on waits for the transaction's end.
		group, err := c.Group(uninterrupted, p.Group)
		if len(group.Members) > 0 {
			return remote.Running(p.Group)
		} else if errors.Is(err, remote.ErrNoGroup) {
			return nil
		}
		return err
	})
}

// commitInTransaction sends the requests itself: the client has them only for
// members of a group.
func (p *Plan) commitInTransaction(ctx context.Context, c *remote.Cluster, t *remote.Transactor) error {
	producer, epoch, err := t.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = t.ID, producer, epoch, c.Full(p.Group)
	added, err := add.RequestWith(ctx, t)
	if err != nil {
		return err
	} else if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return fmt.Errorf("add group %s to the transaction: %w", add.Group, err)
	}

	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = t.ID, producer, epoch, add.Group
	for _, name := range p.topics {
		topic := kmsg.NewTxnOffsetCommitRequestTopic()
		topic.Topic = c.Full(name)
		for _, m := range p.Moves {
			partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			if partition.Partition, partition.Offset, partition.Metadata, partition.LeaderEpoch = m.Partition, m.To, &m.toMetadata, m.epoch-1; m.Topic == name {
				topic.Partitions = append(topic.Partitions, partition)
			}
		}
		commit.Topics = append(commit.Topics, topic)
	}
	committed, err := commit.RequestWith(ctx, t)
	if err != nil {
		return err
	}
	for _, topic := range committed.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return fmt.Errorf("commit partition %d: %w", partition.Partition, err)
			}
		}
	}
	return nil
}
