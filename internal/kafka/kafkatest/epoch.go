package kafkatest

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/deposed"
)

var firstEpoch = record.LeaderEpochOf(0)

// twoEpochs writes 1,000 records to topic a under its first leader, and 2,000 under the next. It returns
// a position at offset, and the first leader.
func (f *fixture) twoEpochs(offset int64, epoch record.LeaderEpoch) (kafka.Position, *deposed.Leader) {
	cluster := f.k.Fake()
	f.k.CreateTopic("a", 1)
	f.k.Produce("a", numbered(0, 1000)...)
	former, err := deposed.Replace(f.patient(), cluster, f.k.Client)
	f.check(err)
	f.k.Produce("a", numbered(1000, 2000)...)
	id, err := f.admin().TopicID(f.patient(), f.k.Name("a"))
	f.check(err)
	return kafka.Position{Offset: offset, Epoch: epoch, TopicID: id}, former
}

func goesBackOnlyToWhereRecordsWereReplaced(f *fixture) {
	at, _ := f.twoEpochs(0, firstEpoch)
	r, tp := f.reader("a"), f.partition("a", 0)
	for offset, first := range map[int64]int{3: 3, 1000: 1000, 1003: 1000, 2900: 1000, 5000: 1000} {
		at.Offset = offset
		r.Resume(tp, at)
		got := f.readTo(r, offsets{tp: 3000})
		want(f, "values", got.values(tp), valuesOf(numbered(first, 3000-first)))
		for _, b := range got.batches {
			for _, rec := range b.Records {
				if b.Epoch != firstEpoch+record.LeaderEpoch(min(1, rec.Offset/1000)) {
					f.Fatalf("record %d is in a batch of epoch %d", rec.Offset, b.Epoch.Number())
				}
			}
		}
	}
}

func takesNoWordOfADeposedLeader(f *fixture) {
	at, former := f.twoEpochs(2997, firstEpoch+1)
	former.Answer(true)
	r, err := f.client.NewReader(f.config("topic.metadata.refresh.interval.ms=200"), f.k.Name("g"), f.k.Name("a"))
	f.check(err)
	defer func() { f.check(r.Close()) }()
	tp := f.partition("a", 0)
	r.Resume(tp, at)
	// A client may rightly never ask that leader, so there is nothing to wait for.
	ctx, cancel := context.WithTimeout(f.patient(), time.Second)
	defer cancel()
	for ctx.Err() == nil {
		batches, err := r.Poll(ctx, kafka.MaxPollRecords)
		f.check(err)
		want(f, "batches from the former leader", len(batches), 0)
	}
	former.Answer(false)
	want(f, "values", f.readTo(r, offsets{tp: 3000}).values(tp), valuesOf(numbered(2997, 3)))
}

func keepsTheEpochOfACommit(f *fixture) {
	f.k.CreateTopic("a", 2)
	a, both := f.admin(), []record.TopicPartition{f.partition("a", 0), f.partition("a", 1)}
	commits := []record.Commit{{TopicPartition: both[0], Metadata: "a:\r\nb", Epoch: firstEpoch}, {TopicPartition: both[1], Metadata: "c"}}
	f.check(a.Commit(f.patient(), f.k.Name("g"), commits))
	for i := range both {
		got, err := a.Committed(f.patient(), f.k.Name("g"), both[i:i+1])
		f.check(err)
		want(f, "the commit", got, commits[i:i+1])
	}
}
