package seek

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/state/changelog"
)

// entries lists those of the partitions that move, with the values that rebuildNotes reads.
func (p *Plan) entries(ctx context.Context, c *remote.Cluster) ([]stored.Entry, error) {
	all, err := c.Spans(ctx, p.changelog)
	if err != nil {
		return nil, err
	}
	spans := remote.Spans{}
	for _, m := range p.Moves {
		spans[m.Partition] = all[m.Partition]
	}
	return stored.Read(ctx, c, p.changelog, spans, func(e stored.Entry) (bool, bool) {
		return true, slices.Contains([]string{timeline.WakeTimes, timeline.WallDeadlines, timeline.Pending, timeline.Heads, order.Store}, e.Store) || e.Key == changelog.RebuildKey
	})
}

// rebuildNotes tell the service what it is about to read again: so it takes a replayed dead letter
// and its original as one, and knows what it has emitted before.
func (p *Plan) rebuildNotes(ctx context.Context, c *remote.Cluster, old []stored.Entry) (records []*kgo.Record, _ error) {
	notes := map[int32]*changelog.Rebuild{}
	for _, topic := range p.topics {
		spans, err := p.spans(ctx, c, topic)
		if err != nil {
			return nil, err
		}
		for partition, span := range spans {
			if notes[partition] == nil {
				notes[partition] = &changelog.Rebuild{Topics: map[string]changelog.Span{}}
			}
			notes[partition].Topics[c.Full(topic)] = span
		}
	}
	if p.NoEmit {
		if err := cmp.Or(noteEmitted(notes, old), noteOrder(notes, old)); err != nil {
			return nil, err
		}
		for _, e := range old {
			if key, due, pending := timeline.NotePending(e.Key, e.Value); pending {
				records = append(records, &kgo.Record{Topic: c.Full(p.changelog), Partition: e.Partition, Key: key.Bytes(), Value: due})
			}
		}
	}
	for partition, note := range notes {
		// Numbers and times always encode.
		value, _ := json.Marshal(note)
		records = append(records, &kgo.Record{Topic: c.Full(p.changelog), Partition: partition, Key: changelog.RebuildKey.Bytes(), Value: value})
	}
	return records, nil
}

// spans are what is read again of a topic, by partition.
func (p *Plan) spans(ctx context.Context, c *remote.Cluster, topic string) (map[int32]changelog.Span, error) {
	all, err := c.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	spans, later := map[int32]changelog.Span{}, remote.Spans{}
	for _, m := range p.Moves {
		if m.Topic != topic {
			continue
		}
		span, rest := changelog.Span{From: m.To, Until: all[m.Partition].End}, all[m.Partition]
		if p.NoEmit && m.From != nil {
			span.Emitted = &changelog.Commit{Offset: *m.From, Metadata: m.metadata}
		}
		if spans[m.Partition], rest.Start = span, m.To; m.To > 0 {
			later[m.Partition] = rest
		}
	}
	return spans, c.Read(ctx, topic, later, func(r *kgo.Record) error {
		span := spans[r.Partition]
		span.Since = r.Timestamp.UTC()
		spans[r.Partition] = span
		return remote.ErrNextPartition
	})
}

// noteEmitted adds what the old state tells: which timers have yet to fire, and how far a rebuild
// that has not finished had emitted.
func noteEmitted(notes map[int32]*changelog.Rebuild, old []stored.Entry) error {
	for _, note := range notes {
		note.At = time.Now().UTC()
		note.Fired = note.At
	}
	for _, e := range old {
		var wake time.Time
		if e.Store != timeline.WakeTimes || wake.UnmarshalJSON(e.Value) != nil {
			continue
		} else if wake.Equal(timeline.AtOnce) {
			return fmt.Errorf("key %.100q has a window that has closed and not emitted yet; run the service until it has, or leave out --no-emit", e.Record)
		} else if wake.Before(notes[e.Partition].Fired) {
			notes[e.Partition].Fired = wake
		}
	}
	for _, e := range old {
		if e.Key != changelog.RebuildKey {
			continue
		}
		earlier, note := changelog.ParseRebuild(e.Value), notes[e.Partition]
		for topic, span := range note.Topics {
			if was := earlier.Topics[topic].Emitted; was != nil && span.Emitted != nil && was.Offset > span.Emitted.Offset {
				span.Emitted = was
				note.Topics[topic], note.Fired, note.At = span, earlier.Fired, earlier.At
			}
		}
	}
	return nil
}
