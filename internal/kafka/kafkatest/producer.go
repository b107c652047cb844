package kafkatest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var producerCases = map[string]func(*fixture){
	"partitions as Java does":             partitionsAsJavaDoes,
	"keeps a timestamp":                   keepsATimestamp,
	"reads a timestamp in the wrong unit": readsATimestampInTheWrongUnit,
	"spreads records without a key":       spreadsRecordsWithoutAKey,
	"keeps order through a full queue":    keepsOrderThroughAFullQueue,
	"fits its batches to the topic":       fitsItsBatchesToTheTopic,
	"lets the broker judge the size":      letsTheBrokerJudgeTheSize,
	"gives up with its context":           givesUpWithItsContext,
}

func (f *fixture) producer(o kafka.ProducerOptions, properties ...string) kafka.Producer {
	p, err := f.client.NewProducer(f.config(properties...), o)
	f.check(err)
	f.Cleanup(p.Close)
	return p
}

// outs makes records for partition 0 whose values count up from first.
func outs(topic *record.Topic, first, n int) (outs []*record.Out) {
	for _, r := range numbered(first, n) {
		outs = append(outs, &record.Out{Topic: topic, Key: r.Key, Value: r.Value})
	}
	return outs
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func partitionsAsJavaDoes(f *fixture) {
	topic := f.topic("a", 7)
	sent := []*record.Out{
		{Topic: topic, Partition: 5, Key: []byte("named"), Headers: []record.Header{{Name: "h"}, {Name: "h", Value: []byte{}}}},
		{Topic: topic, Partition: record.AnyPartition, Key: []byte{}, Value: []byte{}},
	}
	for i := range 50 {
		sent = append(sent, &record.Out{Topic: topic, Partition: record.AnyPartition, Key: fmt.Append(nil, i), Value: []byte{}})
	}
	f.check(f.producer(kafka.ProducerOptions{Topics: []*record.Topic{topic}}).Send(f.patient(), sent))
	for _, out := range sent {
		want(f, "stored", out.Stored, true)
	}
	got, java := f.k.Read("a"), kgo.StickyKeyPartitioner(nil).ForTopic("a")
	want(f, "records", len(got), len(sent))
	for _, r := range got {
		if string(r.Key) == "named" {
			want(f, "the named partition", r.Partition, 5)
			want(f, "a null value", r.Value, nil)
			want(f, "headers", r.Headers, []kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}})
		} else {
			want(f, fmt.Sprintf("the partition of %q", r.Key), int(r.Partition), java.Partition(r, 7))
			want(f, "an empty value", r.Value, []byte{})
		}
	}
}

func keepsATimestamp(f *fixture) {
	topic, began := f.topic("a", 1), time.Now().Truncate(time.Millisecond)
	then := began.Add(-time.Hour)
	p := f.producer(kafka.ProducerOptions{Topics: []*record.Topic{topic}, Timeout: time.Minute})
	f.check(p.Send(f.patient(), []*record.Out{{Topic: topic, Millis: then.UnixMilli()}, {Topic: topic}}))
	got := f.k.Read("a")
	want(f, "the timestamp that was set", got[0].Timestamp.UnixMilli(), then.UnixMilli())
	want(f, "the other is of the past", got[1].Timestamp.Before(began), false)
}

func spreadsRecordsWithoutAKey(f *fixture) {
	topic := f.topic("a", 2)
	p := f.producer(kafka.ProducerOptions{})
	harness.Eventually(f, "records on both partitions", func() bool {
		f.check(p.Send(f.patient(), []*record.Out{{Topic: topic, Partition: record.AnyPartition}}))
		spans := f.k.Spans("a")
		return spans[0].End > 0 && spans[1].End > 0
	})
}

func keepsOrderThroughAFullQueue(f *fixture) {
	topic := f.topic("a", 1)
	f.check(f.producer(kafka.ProducerOptions{}, "queue.buffering.max.messages=10").Send(f.patient(), outs(topic, 0, 200)))
	want(f, "values", valuesOf(f.k.Read("a")), valuesOf(numbered(0, 200)))
}

func fitsItsBatchesToTheTopic(f *fixture) {
	small, large := f.topic("small", 1, "max.message.bytes=4000"), f.topic("large", 1)
	small.Learn(record.Facts{Partitions: 1, MaxBytes: 4000})
	sent := []*record.Out{{Topic: large, Value: noise(500_000)}, {Topic: small}}
	sent[1].Value = noise(4000 - sent[1].Size())
	for range 30 {
		sent = append(sent, &record.Out{Topic: small, Value: noise(1000)})
	}
	f.check(f.producer(kafka.ProducerOptions{Topics: []*record.Topic{small, large}}).Send(f.patient(), sent))
	want(f, "records", len(f.k.Read("small"))+len(f.k.Read("large")), len(sent))
}

func letsTheBrokerJudgeTheSize(f *fixture) {
	topic := f.topic("a", 1, "max.message.bytes=4000")
	topic.Learn(record.Facts{Partitions: 1, MaxBytes: 4000})
	p := f.producer(kafka.ProducerOptions{CompressHard: true, Timeout: time.Minute})
	refused := &record.Out{Topic: topic, Value: noise(5000)}
	if err := p.Send(f.patient(), []*record.Out{refused}); !errors.Is(err, kafka.ErrTooLarge) || refused.Stored {
		f.Errorf("a record that stays too large: %v", err)
	}
	value := bytes.Repeat([]byte("x"), 2<<20)
	f.check(p.Send(f.patient(), []*record.Out{{Topic: topic, Value: value}}))
	if got := f.k.Read("a"); len(got) != 1 || !bytes.Equal(got[0].Value, value) {
		f.Errorf("%d records, or the wrong one", len(got))
	}
}

func givesUpWithItsContext(f *fixture) {
	sent, config := outs(f.topic("a", 1), 0, 3), f.config("queue.buffering.max.messages=2")
	config.Brokers = []string{harness.FreeAddr(f)}
	p, err := f.client.NewProducer(config, kafka.ProducerOptions{})
	f.check(err)
	defer p.Close()
	ctx, cancel := context.WithTimeout(f.Context(), 100*time.Millisecond)
	defer cancel()
	if err := p.Send(ctx, sent); err == nil || sent[0].Stored {
		f.Errorf("with no broker: %v", err)
	}
}
