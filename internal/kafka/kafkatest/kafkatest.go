package kafkatest

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// Run holds a client to the contract. The test's package must call harness.Main.
func Run(t *testing.T, client kafka.Client) {
	run := func(prefix string, kip848 bool, cases map[string]func(*fixture)) {
		for name, test := range cases {
			t.Run(prefix+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(&fixture{T: t, k: harness.NewKafka(t), client: client, kip848: kip848})
			})
		}
	}
	run("admin", false, adminCases)
	run("reader", false, readerCases)
	run("producer", false, producerCases)
	run("atomic producer", false, atomicCases)
	for protocol, kip848 := range map[string]bool{"classic": false, "consumer": true} {
		run(protocol+"/member", kip848, memberCases)
		run(protocol+"/transactor", kip848, transactorCases)
	}
}

// fixture is one case's cluster and client.
type fixture struct {
	*testing.T
	k      *harness.Kafka
	client kafka.Client
	kip848 bool
}

// config takes properties as NAME=VALUE.
func (f *fixture) config(properties ...string) kafka.Config {
	c := kafka.Config{
		Brokers:    strings.Split(f.k.Brokers, ","),
		Properties: map[string]string{"client.id": "test"},
		Log:        zaptest.NewLogger(f, zaptest.Level(zap.InfoLevel)),
	}
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		c.Properties[name] = value
	}
	return c
}

// patient returns a context that only a failing case outlasts.
func (f *fixture) patient() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	f.Cleanup(cancel)
	return ctx
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func want[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateErrors()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) partition(topic string, n int32) record.TopicPartition {
	return record.TopicPartition{Topic: f.k.Name(topic), Partition: n}
}

// topic creates one to write to.
func (f *fixture) topic(name string, partitions int, configs ...string) *record.Topic {
	f.k.CreateTopic(name, partitions, configs...)
	t := &record.Topic{Name: f.k.Name(name)}
	t.Learn(record.Facts{Partitions: int32(partitions), MaxBytes: 1 << 20})
	return t
}

// numbered makes records whose values count up from first.
func numbered(first, n int) (records []*kgo.Record) {
	for i := range n {
		records = append(records, harness.Record("k", fmt.Sprint(first+i)))
	}
	return records
}

func valuesOf(records []*kgo.Record) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

// reading is what a reader has returned.
type reading struct {
	records map[record.TopicPartition][]*record.Record
	last    map[record.TopicPartition]kafka.Batch
	batches []kafka.Batch
}

func (r *reading) add(batches []kafka.Batch) {
	if r.records == nil {
		r.records, r.last = map[record.TopicPartition][]*record.Record{}, map[record.TopicPartition]kafka.Batch{}
	}
	for _, b := range batches {
		b.Records = append([]*record.Record(nil), b.Records...)
		r.records[b.TopicPartition] = append(r.records[b.TopicPartition], b.Records...)
		r.last[b.TopicPartition], r.batches = b, append(r.batches, b)
	}
}

func (r *reading) values(tp record.TopicPartition) (values []string) {
	for _, rec := range r.records[tp] {
		values = append(values, string(rec.Value))
	}
	return values
}

// readTo polls until each partition's last batch ends at its offset.
func (f *fixture) readTo(reader kafka.Reader, ends map[record.TopicPartition]int64) *reading {
	f.Helper()
	got, ctx, ends := &reading{}, f.patient(), maps.Clone(ends)
	for len(ends) > 0 {
		batches, err := reader.Poll(ctx, kafka.MaxPollRecords)
		if f.check(err); ctx.Err() != nil {
			f.Fatalf("the reader did not reach %v; its last batches are %v", ends, got.last)
		}
		got.add(batches)
		maps.DeleteFunc(ends, func(tp record.TopicPartition, end int64) bool { return got.last[tp].Next == end })
	}
	return got
}

// offsets are for partitions.
type offsets = map[record.TopicPartition]int64
