package kafkatest

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// BenchmarkRead reads records of 200 bytes with a key and one header.
func BenchmarkRead(b *testing.B, client kafka.Client) {
	const n = 200_000
	k := harness.NewKafka(b)
	k.CreateTopic("in", 1)
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = harness.Record(fmt.Sprint(i), fmt.Sprintf("%x", noise(100)), "event-type", "order.placed")
	}
	k.Produce("in", records...)
	tp := record.TopicPartition{Topic: k.Name("in")}
	r, err := client.NewReader(kafka.Config{Brokers: []string{k.Brokers}, Log: zap.NewNop()}, "g", tp.Topic)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	for b.Loop() {
		r.Start(tp, 0)
		for next := int64(0); next < n; {
			batches, err := r.Poll(b.Context(), kafka.MaxPollRecords)
			if err != nil {
				b.Fatal(err)
			}
			for _, batch := range batches {
				next = batch.Next
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
}
