package doctor

import (
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

// sample is the same share of the latest records of each partition, so that
// counts compare across partitions.
type sample struct {
	topic string
	// spans are what the sample stands for.
	spans          remote.Spans
	records, keyed int64
	byPartition    map[int32]int64
	// keys are held by hash, since they may be of any size.
	keys map[uint64]*key
}

type key struct {
	name       string
	records    int64
	partitions []int32
}

func takeSample(ctx context.Context, c *remote.Cluster, topic string, spans remote.Spans, size int64) (*sample, error) {
	const shownBytes = 60
	s := &sample{topic: topic, spans: spans, byPartition: map[int32]int64{}, keys: map[uint64]*key{}}
	share, latest := min(1, float64(size)/float64(max(1, spans.Offsets()))), remote.Spans{}
	for p, span := range spans {
		span.Start = span.End - int64(math.Ceil(share*float64(span.End-span.Start)))
		latest[p] = span
	}
	seed := maphash.MakeSeed()
	return s, c.Read(ctx, topic, latest, func(r *kgo.Record) error {
		s.records++
		s.byPartition[r.Partition]++
		if r.Key == nil {
			return nil
		}
		hash := maphash.Bytes(seed, r.Key)
		k := s.keys[hash]
		if k == nil {
			k = &key{name: display.Clip(string(r.Key[:min(len(r.Key), 4*shownBytes)]), shownBytes)}
			s.keys[hash] = k
		}
		s.keyed++
		if k.records++; !slices.Contains(k.partitions, r.Partition) {
			k.partitions = append(k.partitions, r.Partition)
		}
		return nil
	})
}
