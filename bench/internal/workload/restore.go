package workload

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/bench/internal/stock"
)

const shops = 1000

// restore has each contender write its state once. Every run then starts a
// process with nothing local, and times it until all partitions have handled a record.
func restore(ctx context.Context, b *Bench) (sizes, []entry, error) {
	items := b.size(1000, 10)
	var entries []entry
	for _, c := range []struct {
		name      string
		contender rig.Contender
		items     int
	}{
		{"headwater", rig.Headwater, items},
		{"streams", rig.Streams, items},
		{"headwater, half", rig.Headwater, items / 2},
		{"headwater, near empty", rig.Headwater, 1},
	} {
		writer := c.contender
		if writer == rig.Headwater && !b.has(writer) {
			writer = rig.HeadwaterFranz
		}
		if !b.has(writer) {
			continue
		}
		s := &stored{items: c.items}
		if _, err := b.try(ctx, "restore", entry{c.name, writer, s.write}); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.name, err)
		}
		entries = append(entries, entry{c.name, c.contender, s.restore})
	}
	return sizes{"entries": shops * items, "half": shops * (items / 2), "near empty": shops, "Streams threads": b.StreamsThreads}, entries, nil
}

// stored is state that a group has left in Kafka.
type stored struct {
	items        int
	topic, group string
}

func (s *stored) request(eventType string, shop int) *kgo.Record {
	return jsonRecord(s.topic, fmt.Sprint("shop-", shop), eventType, stock.Request{Shop: shop, Items: s.items})
}

func (s *stored) toAll(eventType string) iter.Seq[*kgo.Record] {
	return times(shops, func(shop int) *kgo.Record { return s.request(eventType, shop) })
}

func (s *stored) pings() iter.Seq[*kgo.Record] {
	byPartition := map[int]*kgo.Record{}
	for r := range s.toAll(stock.TypePing) {
		byPartition[rig.PartitionOf(r.Key)] = r
	}
	return maps.Values(byPartition)
}

func (s *stored) digest() int64 {
	var d meter.Digest
	for shop := range shops {
		var worth int64
		for i := range s.items {
			worth += stock.NewItem(shop, i).Worth()
		}
		d.Fold(shop, worth)
	}
	return d.Sum()
}

func (s *stored) write(ctx context.Context, t *trial) (_ result.Figures, err error) {
	s.group = t.group
	if s.topic, err = t.newTopic(ctx); err != nil {
		return nil, err
	}
	if err := t.Broker.Fill(ctx, s.toAll(stock.TypeFill)); err != nil {
		return nil, err
	}
	p, err := t.start(meter.Plan{Job: meter.Stock, Topic: s.topic, Threads: t.threads()})
	if err != nil {
		return nil, err
	}
	return nil, s.leave(ctx, t, p)
}

func (s *stored) restore(ctx context.Context, t *trial) (result.Figures, error) {
	t.group = s.group
	if err := t.Broker.Fill(ctx, s.pings()); err != nil {
		return nil, err
	}
	const restored, audited = rig.Partitions, rig.Partitions + shops
	p, err := t.start(meter.Plan{Job: meter.Stock, Topic: s.topic, Threads: t.threads(), Marks: []int64{restored, audited}, ProfileTo: restored})
	if err != nil {
		return nil, err
	}
	marks, err := p.Await(ctx, restored)
	if err != nil {
		return nil, err
	}
	// Streams says when its restore begins. Headwater is charged from the start of its process.
	began, ok := p.Mark(0)
	if !ok {
		began.At = p.Started.UnixNano()
	}
	figures := result.Figures{
		result.Seconds:    time.Duration(marks[0].At - began.At).Seconds(),
		result.CPUSeconds: (marks[0].CPU - began.CPU).Seconds(),
	}
	if figures[result.PeakRSS], err = peakMiB(p); err != nil {
		return nil, err
	}
	if err := t.Broker.Fill(ctx, s.toAll(stock.TypeAudit)); err != nil {
		return nil, err
	}
	if marks, err = p.Await(ctx, audited); err != nil {
		return nil, err
	}
	if err := checkDigest(marks[0], s.digest()); err != nil {
		return nil, err
	}
	return figures, s.leave(ctx, t, p)
}

// leave frees the group for the next run.
func (s *stored) leave(ctx context.Context, t *trial, p *rig.Process) error {
	if err := t.awaitCommits(ctx, p, s.topic); err != nil {
		return err
	}
	return p.Stop(ctx)
}
