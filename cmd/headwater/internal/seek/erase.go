package seek

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
)

// Erase deletes a key's entries from the changelog of a group that has no members.
func Erase(ctx context.Context, c *remote.Cluster, name, changelog, key string) error {
	group, err := c.Group(ctx, name)
	if err != nil {
		return err
	}
	spans, err := c.Spans(ctx, changelog)
	if err != nil {
		return err
	}
	// The commits are made again as they are, so that a replica which starts meanwhile waits for the transaction.
	p := &Plan{Group: name, changelog: changelog, topics: group.Topics()}
	for _, topic := range p.topics {
		for partition, offset := range group.Commits[topic] {
			p.Moves = append(p.Moves, Move{Topic: topic, Partition: partition, To: offset, toMetadata: group.Metadata[topic][partition], epoch: group.Epochs[topic][partition] + 1})
		}
	}
	return p.transact(ctx, c, func(ctx context.Context) (tombstones []*kgo.Record, _ error) {
		entries, err := stored.Read(ctx, c, changelog, spans, func(e stored.Entry) (bool, bool) { return e.Record == key, false })
		for _, e := range entries {
			tombstones = append(tombstones, &kgo.Record{Topic: c.Full(changelog), Partition: e.Partition, Key: e.Bytes()})
		}
		return tombstones, cmp.Or(err, p.unchanged(ctx, c))
	})
}

// unchanged fails if a replica has run since the plan was made, whose commits that would undo.
func (p *Plan) unchanged(ctx context.Context, c *remote.Cluster) error {
	group, err := c.Group(ctx, p.Group)
	if err == nil && (len(group.Members) > 0 || slices.ContainsFunc(p.Moves, func(m Move) bool {
		return group.Commits[m.Topic][m.Partition] != m.To || group.Metadata[m.Topic][m.Partition] != m.toMetadata
	})) {
		return errors.New("the group has begun to run, so nothing was changed; run this again")
	}
	return err
}
