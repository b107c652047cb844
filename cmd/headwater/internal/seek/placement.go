package seek

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/kafka"
)

// enoughKeys is how many keys of the state tell its partitioner. Fewer speak only for themselves.
const enoughKeys = 16

// placement tells the records that were written before their topic grew. They lie where their keys
// were then, so reading them again would leave a key's state in two partitions.
type placement struct {
	partitions int32
	// state has the partition of each key with state, by its hash, and partitioners those that would choose them all.
	state        map[uint64]int32
	partitioners []kafka.Partitioner
	// first has each key's first record, where there is no state to go by.
	first map[uint64]sighting

	misplaced int
	latest    time.Time
}

type sighting struct {
	partition int32
	at        time.Time
}

// checkPlacement refuses to move a group with state back to such records.
func (p *Plan) checkPlacement(ctx context.Context, c *remote.Cluster) error {
	if p.changelog == "" || p.State == Undecided || p.State == Keep && !slices.ContainsFunc(p.Moves, func(m Move) bool { return m.From != nil && m.To < *m.From }) {
		return nil
	}
	keys, err := readPlacement(ctx, c, p.changelog)
	if err != nil || keys.partitions < 2 || len(keys.partitioners) == 0 {
		return err
	}
	for _, topic := range p.topics {
		all, err := c.StableSpans(ctx, topic)
		if err != nil {
			return err
		}
		spans := remote.Spans{}
		for _, m := range p.Moves {
			if span := all[m.Partition]; m.Topic == topic {
				span.Start = m.To
				spans[m.Partition] = span
			}
		}
		if err := c.Read(ctx, topic, spans, keys.visit); err != nil {
			return err
		}
	}
	if keys.misplaced == 0 {
		return nil
	}
	return fmt.Errorf("%d of the records to be read lie in another partition than their key has now, as those do that were written before the topic grew; "+
		"reading them would split their keys' state\nleave them out with --to %s or later, or copy the topic to a new one and rebuild from that",
		keys.misplaced, keys.latest.Add(time.Millisecond).UTC().Format(time.RFC3339Nano))
}

func readPlacement(ctx context.Context, c *remote.Cluster, changelog string) (*placement, error) {
	spans, err := c.StableSpans(ctx, changelog)
	if err != nil {
		return nil, err
	}
	p := &placement{partitions: int32(len(spans)), state: map[uint64]int32{}, partitioners: slices.Clone(kafka.Partitioners), first: map[uint64]sighting{}}
	entries, err := stored.Read(ctx, c, changelog, spans, func(e stored.Entry) (bool, bool) { return e.Record != "", false })
	for _, e := range entries {
		p.state[xxhash.Sum64String(e.Record)] = e.Partition
		p.partitioners = slices.DeleteFunc(p.partitioners, func(by kafka.Partitioner) bool { return by.Of([]byte(e.Record), p.partitions) != e.Partition })
	}
	return p, err
}

func (p *placement) visit(r *kgo.Record) error {
	if len(r.Key) == 0 {
		return nil
	}
	hash, at := xxhash.Sum64(r.Key), r.Timestamp
	home, known := p.state[hash]
	switch first, seen := p.first[hash]; {
	case known:
	case len(p.state) >= enoughKeys:
		home = p.partitioners[0].Of(r.Key, p.partitions)
	case !seen:
		p.first[hash], home = sighting{r.Partition, at}, r.Partition
	case first.at.Before(at):
		home, at = first.partition, first.at
	default:
		home = first.partition
	}
	if home != r.Partition {
		if p.misplaced++; at.After(p.latest) {
			p.latest = at
		}
	}
	return nil
}
