//go:build cgo

package confluent

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// polls are the batched way and the client's own. Each returns the next records.
var polls = map[string]func(*reader) []*record.Record{
	"batched": func(r *reader) []*record.Record {
		records, _, _ := r.queue.poll(context.Background(), 100*time.Millisecond, kafka.MaxPollRecords)
		return records
	},
	"client": func(r *reader) []*record.Record {
		m, ok := r.client.Poll(100).(*rdkafka.Message)
		if !ok {
			return nil
		}
		rec := &record.Record{TopicPartition: partitionOf(m.TopicPartition), Offset: int64(m.TopicPartition.Offset), Timestamp: m.Timestamp,
			AppendTime: m.TimestampType == rdkafka.TimestampLogAppendTime, Key: m.Key, Value: m.Value, Headers: []record.Header{}}
		for _, h := range m.Headers {
			rec.Headers = append(rec.Headers, record.Header{Name: h.Key, Value: h.Value})
		}
		return []*record.Record{rec}
	},
}

func readAll(t testing.TB, k *harness.Kafka, way string, n int, visit func(*record.Record), topics ...string) {
	r, err := newReader(kafka.Config{Brokers: []string{k.Brokers}, Log: zap.NewNop()}, "g", k.Name(topics[0]))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	for _, topic := range topics {
		r.Start(record.TopicPartition{Topic: k.Name(topic)}, 0)
	}
	for deadline := time.Now().Add(harness.Patience); n > 0; {
		records := polls[way](r)
		if n -= len(records); len(records) == 0 && time.Now().After(deadline) {
			t.Fatalf("%d records did not come", n)
		}
		for _, rec := range records {
			visit(rec)
		}
	}
}

func TestABatchedPollGivesWhatTheClientsOwnDoes(t *testing.T) {
	k := harness.NewKafka(t)
	k.CreateTopic("a", 1)
	k.CreateTopic("b", 1, "message.timestamp.type=LogAppendTime")
	parts, n := [][]byte{nil, {}, {0, 0xff}, bytes.Repeat([]byte("x"), 20_000)}, 0
	for _, topic := range []string{"a", "b"} {
		var records []*kgo.Record
		for i := range 640 {
			r := &kgo.Record{Key: parts[i%4], Value: parts[i/4%4]}
			for h := range i / 64 {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: fmt.Sprintf("%04d", i)[:h%3*2], Value: parts[(i/16+h)%4]})
			}
			records = append(records, r)
		}
		k.Produce(topic, records...)
		n += len(records)
	}
	got := map[string]map[string][]*record.Record{}
	for way := range polls {
		got[way] = map[string][]*record.Record{}
		readAll(t, k, way, n, func(r *record.Record) { got[way][r.Topic] = append(got[way][r.Topic], r) }, "a", "b")
	}
	if !reflect.DeepEqual(got["batched"], got["client"]) {
		t.Error("the records differ")
	}
}

func BenchmarkPoll(b *testing.B) {
	const n = 200_000
	k := harness.NewKafka(b)
	k.CreateTopic("in", 1)
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = harness.Record(fmt.Sprint(i), string(make([]byte, 200)), "event-type", "order.placed")
	}
	k.Produce("in", records...)
	for way := range polls {
		b.Run(way, func(b *testing.B) {
			for b.Loop() {
				readAll(b, k, way, n, func(*record.Record) {}, "in")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
		})
	}
}
