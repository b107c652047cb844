package engine

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/record"
)

func TestOnlyDifferentPartitionersAreReported(t *testing.T) {
	own := kafka.Partitioner{Name: "own", Of: func(key []byte, n int32) int32 { return int32(key[len(key)-1]) % n }}
	all := append([]kafka.Partitioner{own}, kafka.Partitioners...)
	for _, partitions := range []int32{2, 3, 12} {
		for _, a := range all {
			for _, b := range all {
				core, logs := observer.New(zap.ErrorLevel)
				series := metrics.ForListener(prometheus.NewRegistry(), "g", func() metrics.Snapshot { return metrics.Snapshot{} })
				check := newPartnerCheck(reporter{log: zap.New(core), metrics: series}, 2, partitions)
				for i := range 80 {
					key := fmt.Append(nil, "order-", i/2)
					partition := []kafka.Partitioner{a, b}[i%2].Of(key, partitions)
					check.check(i%2, []*record.Record{{Key: key, TopicPartition: record.TopicPartition{Partition: partition}}})
				}
				if reported := logs.Len() > 0; reported != (a.Name != b.Name) {
					t.Errorf("%s and %s on %d partitions: reported is %v", a.Name, b.Name, partitions, reported)
				}
			}
		}
	}
}
