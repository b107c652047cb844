package shadow

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/task/ledger"
)

// copyBytes is about the size of each of the copy's transactions.
const copyBytes = 4 << 20

// group is the copy of one listener's state and commits.
type group struct {
	side     *side
	listener *plan.Listener
	name     string

	inputs []record.TopicPartition
	// changelog is nil unless both production and the shadow have state.
	changelog *record.Topic
	// commits are production's at the cut, and left is what the shadow lacks of the changelog up to there.
	commits []record.Commit
	left    map[record.TopicPartition]kafka.Bounds
}

// reset finds the partitions that the shadow reads of production's.
func (g *group) reset(ctx context.Context) (err error) {
	s, l := g.side, g.listener
	declared, topics := slices.Clone(l.Topics), []string(nil)
	if l.Pattern != "" {
		if topics, err = s.Matching(ctx, l); err != nil {
			return err
		} else if len(l.Stores) > 0 {
			declared = append(declared, l.Anchor())
		}
	}
	for _, name := range declared {
		_, topic := plan.SplitTopic(name)
		topics = append(topics, s.Prefix+topic)
	}
	g.inputs = nil
	for _, topic := range slices.DeleteFunc(topics, s.client.owns) {
		bounds, err := source.Extent(ctx, s.production(), topic+map[bool]string{true: l.Suffix}[l.Pattern != ""])
		if err != nil {
			return err
		}
		g.inputs = slices.AppendSeq(g.inputs, maps.Keys(bounds))
	}
	topic := &record.Topic{Name: s.Prefix + l.Naming.Changelog(l.Group)}
	counts, err := s.production().Partitions(ctx, []string{topic.Name})
	if g.changelog, g.left = nil, map[record.TopicPartition]kafka.Bounds{}; err != nil || len(l.Stores) == 0 || counts[topic.Name] == 0 {
		return err
	} else if err := s.client.makeCopy(ctx, topic.Name); err != nil {
		return err
	}
	g.changelog = topic
	topic.Learn(record.Facts{Partitions: counts[topic.Name]})
	return s.Relearn(ctx, topic)
}

// cut reads production's commits, each of which says where the state that goes with it ends.
func (g *group) cut(ctx context.Context) (err error) {
	if len(g.inputs) == 0 {
		return nil
	}
	production := g.side.production()
	if g.commits, err = production.Committed(ctx, g.name, g.inputs); err != nil || g.changelog == nil {
		return err
	}
	bounds, err := source.Extent(ctx, production, g.changelog.Name)
	if err != nil {
		return err
	}
	// With nobody to write, all of it goes with commits that have stayed the same: also what a command has changed.
	members, err := production.Members(ctx, g.name)
	if err != nil {
		return err
	}
	again, err := production.Committed(ctx, g.name, g.inputs)
	if err != nil {
		return err
	}
	still := len(members) == 0 && g.listener.Partitions == nil && !slices.ContainsFunc(again, func(c record.Commit) bool { return !slices.Contains(g.commits, c) })
	for id, b := range bounds {
		if end, known := stateEnd(g.commits, id.Partition); !still && known {
			b.High = end
		} else if !still && b.High > 0 {
			return fmt.Errorf("the commits of %s do not say where its state in %s ends; production must run a release that can have shadows", g.name, id)
		}
		b.Low = max(b.Low, g.left[id].Low)
		g.left[id] = b
	}
	return nil
}

func stateEnd(commits []record.Commit, partition int32) (end int64, known bool) {
	for _, c := range commits {
		origin, _ := ledger.CutOrigin(c.Metadata)
		if book, ours := ledger.Restore(c.Offset, c.Metadata); c.Partition == partition && ours && !book.Follows {
			end, known = origin.ChangelogEnd, origin.ChangelogEnd > 0 || !book.Changelog
		}
	}
	return end, known
}

// copyState keeps the tombstones, which delete what an earlier attempt has copied. It makes one of production's note of its inputs,
// which is about production's database.
func (g *group) copyState(ctx context.Context) error {
	s := g.side
	var outs []*record.Out
	size, note := 0, changelog.InputsKey.Bytes()
	flush := func() (err error) {
		if len(outs) > 0 {
			err = s.producer.Send(ctx, outs)
		}
		outs, size = nil, 0
		return err
	}
	noted := map[int32]bool{}
	err := s.readProduction(ctx, g.left, func(r *record.Record) error {
		out := &record.Out{Topic: g.changelog, Partition: r.Partition, Key: r.Key, Value: r.Value}
		if bytes.Equal(r.Key, note) {
			if out.Value = nil; noted[r.Partition] {
				return nil
			}
			noted[r.Partition] = true
		}
		if outs, size = append(outs, out), size+out.Size(); size >= copyBytes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	for id, b := range g.left {
		g.left[id] = kafka.Bounds{Low: max(b.Low, b.High)}
	}
	return flush()
}

// commit leaves out the origins, which name production's changelog and database.
func (g *group) commit(ctx context.Context) error {
	all := slices.DeleteFunc(slices.Clone(g.commits), func(c record.Commit) bool { return c.Offset == record.NoOffset })
	if len(all) == 0 {
		return nil
	}
	for i := range all {
		_, all[i].Metadata = ledger.CutOrigin(all[i].Metadata)
	}
	return g.side.Admin.Commit(ctx, g.name, all)
}
