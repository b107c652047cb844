package source

import (
	"context"
	"slices"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
)

// KeyCheck keeps records from the state of the wrong partition. Once a topic has grown, producers
// send keys to other partitions than before, and the group is not told for a while.
type KeyCheck struct {
	admin             kafka.Admin
	source, changelog *record.Topic
	// foreign is set once a key has come on another partition than Java clients would choose,
	// although the count was right. Then the keys tell nothing.
	foreign bool
	// vouched has, by partition, the offset below which all records were written under the right count.
	vouched map[int32]int64
}

// NewKeyCheck is for one of the topics that share a changelog.
func NewKeyCheck(admin kafka.Admin, source, changelog *record.Topic) *KeyCheck {
	return &KeyCheck{admin: admin, source: source, changelog: changelog, vouched: map[int32]int64{}}
}

// Check asks the cluster only where a record's key gives cause to.
func (k *KeyCheck) Check(ctx context.Context, b kafka.Batch) error {
	if k == nil || len(b.Records) == 0 || b.Records[len(b.Records)-1].Offset < k.vouched[b.Partition] {
		return nil
	}
	count := k.changelog.Facts().Partitions
	if !k.foreign && !slices.ContainsFunc(b.Records, func(r *record.Record) bool { return r.Key != nil && kafka.PartitionOf(r.Key, count) != b.Partition }) {
		return nil
	}
	// The ends come first, so the count holds for all that lies below them.
	ids := make([]record.TopicPartition, count)
	for i := range ids {
		ids[i] = record.TopicPartition{Topic: b.Topic, Partition: int32(i)}
	}
	bounds, _ := k.admin.Bounds(ctx, ids)
	counts, err := k.admin.Partitions(ctx, []string{b.Topic})
	if err != nil {
		return err
	} else if counts[b.Topic] > count {
		return cluster.PartitionCountChanged(k.source, k.changelog, counts[b.Topic])
	}
	k.foreign = true
	for id, log := range bounds {
		k.vouched[id.Partition] = log.High
	}
	return nil
}
