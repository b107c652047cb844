package harness

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/devkit/inspect"
)

// Commits returns the group's commits on a topic, with their metadata, by
// partition. A partition without a commit is absent.
func (k *Kafka) Commits(group, topic string) (commits map[int32]kadm.Offset) {
	k.t.Helper()
	retry(k.t, "the commits of "+group, func(ctx context.Context) (err error) {
		commits, err = inspect.Commits(ctx, k.Admin, k.Name(group), k.Name(topic))
		return err
	})
	return commits
}

// SetCommit commits for an empty group, as an operator or another client would.
func (k *Kafka) SetCommit(group, topic string, partition int32, offset int64, metadata string) {
	k.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: k.Name(topic), Partition: partition, At: offset, LeaderEpoch: -1, Metadata: metadata})
	retry(k.t, "a commit for "+group, func(ctx context.Context) error {
		return k.Admin.CommitAllOffsets(ctx, k.Name(group), offsets)
	})
}

// Members returns the group's members under either protocol, sorted by client
// id. Their topics are named without the prefix.
func (k *Kafka) Members(group string) (members []inspect.Member) {
	k.t.Helper()
	retry(k.t, "the members of "+group, func(ctx context.Context) (err error) {
		members, err = k.members(ctx, group)
		return err
	})
	return members
}

// WaitBalanced waits until exactly n members share the topic's partitions
// evenly, and returns them.
func (k *Kafka) WaitBalanced(group, topic string, n int) (members []inspect.Member) {
	k.t.Helper()
	partitions := len(k.Spans(topic))
	retry(k.t, fmt.Sprintf("%d members of %s to share %s", n, group, topic), func(ctx context.Context) (err error) {
		if members, err = k.members(ctx, group); err == nil && !inspect.Balanced(members, n, topic, partitions) {
			return fmt.Errorf("the members are %v", members)
		}
		return err
	})
	return members
}

// WaitCaughtUp waits until the group has committed the high watermark of every
// partition of the topics that holds anything.
func (k *Kafka) WaitCaughtUp(group string, topics ...string) {
	k.t.Helper()
	for _, topic := range topics {
		retry(k.t, group+" to catch up on "+topic, func(ctx context.Context) error {
			lag, err := inspect.Lag(ctx, k.Admin, k.Name(group), k.Name(topic))
			maps.DeleteFunc(lag, func(_ int32, behind int64) bool { return behind == 0 })
			if len(lag) > 0 {
				return fmt.Errorf("the lag by partition is %v", lag)
			}
			return err
		})
	}
}

func (k *Kafka) members(ctx context.Context, group string) ([]inspect.Member, error) {
	members, err := inspect.Members(ctx, k.Client, k.Name(group))
	for i, m := range members {
		members[i].Partitions = map[string][]int32{}
		for topic, partitions := range m.Partitions {
			members[i].Partitions[strings.TrimPrefix(topic, k.Prefix)] = partitions
		}
	}
	return members, err
}
