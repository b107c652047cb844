package kafkatest

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var readerCases = map[string]func(*fixture){
	"keeps every part of a record":          keepsEveryPartOfARecord,
	"reads every compression":               readsEveryCompression,
	"passes markers and aborted records":    passesMarkersAndAbortedRecords,
	"waits behind an open transaction":      waitsBehindAnOpenTransaction,
	"starts where it is told":               startsWhereItIsTold,
	"keeps to the limits of a poll":         keepsToTheLimitsOfAPoll,
	"goes on from the log's start":          goesOnFromTheLogsStart,
	"returns when its context ends":         returnsWhenItsContextEnds,
	"goes back when the log is not so long": goesBackWhenTheLogIsShorter,
	"decompresses little ahead":             decompressesLittleAhead,
	"goes back only to replaced records":    goesBackOnlyToWhereRecordsWereReplaced,
	"takes no word of a deposed leader":     takesNoWordOfADeposedLeader,
}

func (f *fixture) reader(topic string) kafka.Reader {
	r, err := f.client.NewReader(f.config(), f.k.Name("g"), f.k.Name(topic))
	f.check(err)
	f.Cleanup(func() { f.check(r.Close()) })
	return r
}

// deleteBefore acts on partition 0.
func (f *fixture) deleteBefore(topic string, offset int64) {
	var before kadm.Offsets
	before.AddOffset(f.k.Name(topic), 0, offset, -1)
	deleted, err := f.k.Admin.DeleteRecords(f.patient(), before)
	f.check(err)
	f.check(deleted.Error())
}

func keepsEveryPartOfARecord(f *fixture) {
	f.k.CreateTopic("a", 1)
	f.k.CreateTopic("b", 1, "message.timestamp.type=LogAppendTime")
	a, b, at := f.partition("a", 0), f.partition("b", 0), time.UnixMilli(time.Now().UnixMilli()-1000)
	parts := [][]byte{nil, {}, {0, 0xff}}
	var sent []*kgo.Record
	var wanted []*record.Record
	for i := range 27 {
		out := &kgo.Record{Key: parts[i%3], Value: parts[i/3%3], Timestamp: at}
		in := &record.Record{TopicPartition: a, Offset: int64(i), Key: out.Key, Value: out.Value, Timestamp: at, Headers: []record.Header{}}
		for h := range i / 9 {
			out.Headers = append(out.Headers, kgo.RecordHeader{Key: "h", Value: parts[(i+h)%3]})
			in.Headers = append(in.Headers, record.Header{Name: "h", Value: parts[(i+h)%3]})
		}
		sent, wanted = append(sent, out), append(wanted, in)
	}
	f.k.Produce("a", sent...)
	f.k.Produce("b", numbered(0, 1)...)

	r := f.reader("a")
	r.Start(a, 0)
	r.Start(b, 0)
	got := f.readTo(r, offsets{a: 27, b: 1})
	want(f, "records", got.records[a], wanted)
	// The embedded broker does not stamp records.
	want(f, "the broker set the time", got.records[b][0].AppendTime, harness.Apache())
}

func readsEveryCompression(f *fixture) {
	f.k.CreateTopic("a", 1)
	var sent []*kgo.Record
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		client := f.k.NewClient(kgo.ProducerBatchCompression(codec), kgo.DefaultProduceTopic(f.k.Name("a")))
		sent = append(sent, &kgo.Record{Value: bytes.Repeat(fmt.Append(nil, i), 5000)})
		f.check(client.ProduceSync(f.patient(), sent[i]).FirstErr())
	}
	r, tp := f.reader("a"), f.partition("a", 0)
	r.Start(tp, 0)
	want(f, "values", f.readTo(r, offsets{tp: 4}).values(tp), valuesOf(sent))
}

func passesMarkersAndAbortedRecords(f *fixture) {
	f.k.CreateTopic("a", 1)
	f.k.Begin().Produce("a", numbered(100, 3)...).Abort()
	f.k.Begin().Produce("a", numbered(0, 2)...).Commit()
	f.k.Begin().Produce("a", numbered(200, 3)...).Abort()
	r, tp := f.reader("a"), f.partition("a", 0)
	r.Start(tp, 0)
	want(f, "values", f.readTo(r, offsets{tp: 11}).values(tp), []string{"0", "1"})
}

func waitsBehindAnOpenTransaction(f *fixture) {
	f.k.CreateTopic("a", 2)
	held, free := f.partition("a", 0), f.partition("a", 1)
	open := f.k.Begin().ProduceTo("a", 0, numbered(100, 1)...)
	f.k.ProduceTo("a", 0, numbered(0, 1)...)
	f.k.ProduceTo("a", 1, numbered(0, 1)...)
	r := f.reader("a")
	r.Start(held, 0)
	r.Start(free, 0)
	want(f, "position behind the transaction", f.readTo(r, offsets{free: 1}).last[held].Next, 0)
	open.Abort()
	want(f, "values", f.readTo(r, offsets{held: 3}).values(held), []string{"0"})
}

func startsWhereItIsTold(f *fixture) {
	f.k.CreateTopic("a", 2)
	f.k.ProduceTo("a", 0, numbered(0, 1000)...)
	r, tp, other := f.reader("a"), f.partition("a", 0), f.partition("a", 1)
	pollOne := func() int64 {
		for ctx := f.patient(); ctx.Err() == nil; {
			batches, err := r.Poll(ctx, 1)
			if f.check(err); len(batches) > 0 {
				return batches[0].First()
			}
		}
		return -1
	}
	for _, offset := range []int64{500, 3, 998, 10} {
		r.Start(tp, offset)
		want(f, "the first offset", pollOne(), offset)
	}

	r.Pause(tp)
	r.Start(other, 0)
	f.k.ProduceTo("a", 1, numbered(0, 1)...)
	want(f, "records of a paused partition", len(f.readTo(r, offsets{other: 1}).records[tp]), 0)
	r.Start(tp, 11)
	want(f, "values after the pause", f.readTo(r, offsets{tp: 1000}).values(tp), valuesOf(numbered(11, 989)))
}

func keepsToTheLimitsOfAPoll(f *fixture) {
	const size, n = 300 << 10, 40
	f.k.CreateTopic("a", 1)
	for range n / 2 {
		f.k.Produce("a", &kgo.Record{Value: make([]byte, size)})
	}
	f.k.Produce("a", numbered(0, n/2)...)
	r, tp := f.reader("a"), f.partition("a", 0)
	r.Start(tp, 0)
	for next, ctx := int64(0), f.patient(); next < n && ctx.Err() == nil; {
		batches, err := r.Poll(ctx, 7)
		f.check(err)
		records, bytes := 0, 0
		for _, b := range batches {
			want(f, "the start of a batch", b.First(), next)
			for _, rec := range b.Records {
				records, bytes = records+1, bytes+len(rec.Value)
			}
			next += int64(len(b.Records))
			want(f, "the end of a batch", b.Next, next)
		}
		if records > 7 || bytes > kafka.MaxPollBytes+size {
			f.Fatalf("one poll has %d records of %d bytes", records, bytes)
		}
	}
}

func goesOnFromTheLogsStart(f *fixture) {
	f.k.CreateTopic("a", 1)
	f.k.Produce("a", numbered(0, 10)...)
	f.deleteBefore("a", 6)
	r, tp := f.reader("a"), f.partition("a", 0)
	r.Start(tp, 2)
	got := f.readTo(r, offsets{tp: 10})
	want(f, "values", got.values(tp), valuesOf(numbered(6, 4)))
	want(f, "the log's start", got.batches[0].LogStart, 6)
}

func goesBackWhenTheLogIsShorter(f *fixture) {
	f.k.CreateTopic("a", 1)
	f.k.Produce("a", numbered(0, 3)...)
	r, tp := f.reader("a"), f.partition("a", 0)
	r.Start(tp, 50)
	want(f, "values", f.readTo(r, offsets{tp: 3}).values(tp), valuesOf(numbered(0, 3)))
}

func returnsWhenItsContextEnds(f *fixture) {
	f.k.CreateTopic("a", 1)
	r := f.reader("a")
	// The best of several counts, because the machine may be busy.
	tries := 0
	harness.Eventually(f, "a poll that ends with its context", func() bool {
		ctx, cancel := context.WithTimeout(f.Context(), 5*time.Millisecond)
		defer cancel()
		if tries++; tries > 20 {
			f.Fatal("polls outlast their context")
		}
		began := time.Now()
		batches, err := r.Poll(ctx, 1)
		f.check(err)
		return len(batches) == 0 && ctx.Err() != nil && time.Since(began) < 80*time.Millisecond
	})
}
