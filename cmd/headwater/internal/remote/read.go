package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	// ErrEnough, from a visitor, ends the reading without an error.
	ErrEnough = errors.New("read enough")
	// ErrNextPartition, from the visitor of Read, skips the rest of the record's partition.
	ErrNextPartition = errors.New("read enough of this partition")
)

// Read visits the committed records in the spans, in each partition's order.
func (c *Cluster) Read(ctx context.Context, topic string, spans Spans, visit func(*kgo.Record) error) error {
	left := Spans{}
	for p, span := range spans {
		if span.Start < span.End {
			left[p] = span
		}
	}
	if len(left) == 0 {
		return nil
	}
	client, err := c.consumer(topic, left)
	if err != nil {
		return err
	}
	defer client.Close()
	for total := left.Offsets(); len(left) > 0; c.Progress("reading "+topic, total-left.Offsets(), total) {
		var fetches kgo.Fetches
		err := c.Within(ctx, func(ctx context.Context) error {
			fetches = client.PollFetches(ctx)
			return fetches.Err()
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("read %s, where a transaction may be open: %w", c.Full(topic), err)
		} else if err != nil {
			return fmt.Errorf("read %s: %w", c.Full(topic), err)
		}
		for r := range fetches.RecordsAll() {
			span, wanted := left[r.Partition]
			if !wanted {
				continue
			}
			span.Start = r.Offset + 1
			if r.Offset < span.End && !r.Attrs.IsControl() {
				switch err := visit(r); {
				case errors.Is(err, ErrEnough):
					return nil
				case errors.Is(err, ErrNextPartition):
					span.Start = span.End
				case err != nil:
					return err
				}
			}
			if left[r.Partition] = span; span.Start >= span.End {
				delete(left, r.Partition)
				client.PauseFetchPartitions(map[string][]int32{r.Topic: {r.Partition}})
			}
		}
	}
	return nil
}

// Follow visits the committed records from the start of the spans on, until ctx ends.
func (c *Cluster) Follow(ctx context.Context, topic string, spans Spans, visit func(*kgo.Record) error) error {
	client, err := c.consumer(topic, spans)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		for r := range fetches.RecordsAll() {
			if r.Attrs.IsControl() {
				continue
			}
			if err := visit(r); errors.Is(err, ErrEnough) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", c.Full(topic), err)
		}
	}
}

func (c *Cluster) consumer(topic string, spans Spans) (*kgo.Client, error) {
	starts := map[int32]kgo.Offset{}
	for p, span := range spans {
		starts[p] = kgo.NewOffset().At(span.Start)
	}
	return c.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.Full(topic): starts}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition often ends in a transaction marker
		kgo.FetchMaxBytes(8<<20),
	)
}
