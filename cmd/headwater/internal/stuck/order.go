package stuck

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/state/changelog"
)

// In time order, the record at the commit may only wait for the watermark. Those that have been handed over are in the partition's note.

// noteWithin is how far from its changelog's end a note is looked for. Each transaction of a partition in time order ends with one.
const noteWithin = 100

// notes are those of a group's partitions.
type notes map[int32]order.Note

// readNotes gives none where it may not read the changelog.
func readNotes(ctx context.Context, c *remote.Cluster, group string) (notes, error) {
	topic, err := c.Changelog(ctx, group)
	var spans remote.Spans
	if err == nil && topic != "" {
		spans, err = c.StableSpans(ctx, topic)
	}
	for p, span := range spans {
		span.Start = max(span.Start, span.End-noteWithin)
		spans[p] = span
	}
	found, key := notes{}, changelog.Key{Store: order.Store}.Bytes()
	if err == nil && len(spans) > 0 {
		err = c.Read(ctx, topic, spans, func(r *kgo.Record) (err error) {
			if bytes.Equal(r.Key, key) {
				found[r.Partition], err = order.ParseNote(r.Value)
			}
			return err
		})
	}
	if remote.Denied(err) {
		return nil, nil
	}
	return found, err
}

// running returns the offsets that have been handed over and are not finished, and whether the commit has a note to tell.
func (all notes) running(topic string, partition int32, commit int64) (_ []int64, noted bool) {
	in, noted := all[partition].Inputs[topic]
	return in.Running, noted && in.From >= commit
}
