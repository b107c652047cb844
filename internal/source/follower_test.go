package source

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/bubble"
	"github.com/headwater/headwater/internal/testkit/memory"
)

func TestARangeThatWaitsForItsEndDelaysNoOtherAndCanBeReadAgain(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		c := memory.New(time.Now)
		write := func(topic string, n int) {
			_ = c.Create(t.Context(), topic, 1, 1, nil)
			for range n {
				_ = c.Append(record.Record{TopicPartition: record.TopicPartition{Topic: topic}})
			}
		}
		write("slow", 1)
		write("quick", 3)
		reader, _ := c.NewReader(kafka.Config{}, "g", "slow")
		ranges := NewRanges(reader)
		go func() { _ = ranges.Run(t.Context()) }()
		read := func(ctx context.Context, topic string, from, to int64) (offsets []int64) {
			_ = ranges.Read(ctx, record.TopicPartition{Topic: topic}, kafka.Position{Offset: from}, to, func(b kafka.Batch) error {
				for _, r := range b.Records {
					offsets = append(offsets, r.Offset)
				}
				return nil
			})
			return offsets
		}
		slow := make(chan []int64)
		go func() { slow <- read(t.Context(), "slow", 0, 2) }()
		synctest.Wait()
		if first, second := read(t.Context(), "quick", 1, 3), read(t.Context(), "quick", 0, 3); !slices.Equal(first, []int64{1, 2}) || !slices.Equal(second, []int64{0, 1, 2}) {
			t.Errorf("read %v and then %v", first, second)
		}
		write("slow", 1)
		if got := <-slow; !slices.Equal(got, []int64{0, 1}) {
			t.Errorf("read %v", got)
		}
	})
}
