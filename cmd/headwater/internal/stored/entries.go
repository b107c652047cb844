// Package stored reads a group's state from its changelog, and moves it to more partitions.
//
// It may import remote.
package stored

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Entry is one that has not been deleted.
type Entry struct {
	changelog.Key
	Partition int32
	Value     []byte
}

// Changelog names the topic of a group that must have state.
func Changelog(ctx context.Context, c *remote.Cluster, group string) (string, remote.Spans, error) {
	topic, err := c.Changelog(ctx, group)
	if err != nil {
		return "", nil, err
	} else if topic == "" {
		return "", nil, fmt.Errorf("group %s has no state, since there is no topic %s: check its name, KAFKA_PREFIX and KAFKA_CHANGELOG_TOPIC", c.Full(group), c.Full(c.Naming.Changelog(group)))
	}
	spans, err := c.Spans(ctx, topic)
	return topic, spans, err
}

// Read returns the committed entries that are wanted, in the order of their keys, state names and
// fields. It holds them all in memory, and so may be asked to leave out their values.
func Read(ctx context.Context, c *remote.Cluster, topic string, spans remote.Spans, wanted func(Entry) (entry, value bool)) ([]Entry, error) {
	type place struct {
		changelog.Key
		partition int32
	}
	live := map[place]Entry{}
	err := c.Read(ctx, topic, spans, func(r *kgo.Record) error {
		key, err := changelog.ParseKey(string(r.Key))
		e := Entry{Key: key, Partition: r.Partition}
		if keep, value := wanted(e); r.Value == nil || !keep {
			delete(live, place{key, r.Partition})
			return err
		} else if value {
			e.Value = slices.Clone(r.Value)
		}
		live[place{key, r.Partition}] = e
		return err
	})
	return slices.SortedFunc(maps.Values(live), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Record, b.Record), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Store, b.Store), cmp.Compare(a.Field, b.Field))
	}), err
}
