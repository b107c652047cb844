package source

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Extent returns the bounds of all partitions of a topic, and none if it does not exist.
func Extent(ctx context.Context, admin kafka.Admin, topic string) (map[record.TopicPartition]kafka.Bounds, error) {
	counts, err := admin.Partitions(ctx, []string{topic})
	if err != nil || counts[topic] == 0 {
		return nil, err
	}
	ids := make([]record.TopicPartition, counts[topic])
	for i := range ids {
		ids[i] = record.TopicPartition{Topic: topic, Partition: int32(i)}
	}
	bounds, err := admin.Bounds(ctx, ids)
	if len(bounds) < len(ids) {
		return nil, cmp.Or(err, errors.New("the ends of "+topic+" are not known"))
	}
	return bounds, nil
}

// Scan visits the committed records within the bounds, in each partition's order. The reader must have nothing else to do.
func Scan(ctx context.Context, reader kafka.Reader, bounds map[record.TopicPartition]kafka.Bounds, visit func(*record.Record) error) error {
	left := maps.Clone(bounds)
	maps.DeleteFunc(left, func(_ record.TopicPartition, b kafka.Bounds) bool { return b.Low >= b.High })
	for id, b := range left {
		reader.Start(id, b.Low)
	}
	for len(left) > 0 {
		batches, err := reader.Poll(ctx, kafka.MaxPollRecords)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, b := range batches {
			span, wanted := left[b.TopicPartition]
			for _, r := range b.Records {
				if wanted && r.Offset < span.High {
					if err := visit(r); err != nil {
						return err
					}
				}
			}
			if wanted && b.Next >= span.High {
				delete(left, b.TopicPartition)
				reader.Pause(b.TopicPartition)
			}
		}
	}
	return nil
}
