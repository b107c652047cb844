package kafkatest

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// readsATimestampInTheWrongUnit writes its own batches, since franz-go's producer would overflow too.
func readsATimestampInTheWrongUnit(f *fixture) {
	if harness.Apache() {
		f.Skip("Apache Kafka refuses timestamps that are far ahead")
	}
	f.k.CreateTopic("a", 1)
	a, client := f.partition("a", 0), f.k.Client
	counts := []int64{1767225600000000, time.Now().UnixNano()}
	for _, count := range counts {
		const recordBytes, beforeLength, beforeCRC, afterCRC = 6, 12, 17, 21
		batch := kmsg.RecordBatch{Magic: 2, PartitionLeaderEpoch: -1, FirstTimestamp: count, MaxTimestamp: count, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
			NumRecords: 1, Records: (&kmsg.Record{Length: recordBytes}).AppendTo(nil)}
		batch.Length = int32(len(batch.AppendTo(nil)) - beforeLength)
		data := batch.AppendTo(nil)
		binary.BigEndian.PutUint32(data[beforeCRC:], crc32.Checksum(data[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
		topics, err := kadm.NewClient(client).ListTopics(f.patient(), a.Topic)
		f.check(err)
		request := kmsg.NewPtrProduceRequest()
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: a.Topic, TopicID: topics[a.Topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: data}}}}
		answer, err := request.RequestWith(f.patient(), client.Broker(int(topics[a.Topic].Partitions[0].Leader)))
		f.check(err)
		want(f, "the broker's error", answer.Topics[0].Partitions[0].ErrorCode, 0)
	}
	r := f.reader("a")
	r.Start(a, 0)
	for i, got := range f.readTo(r, offsets{a: 2}).records[a] {
		want(f, "the timestamp", got.Timestamp.UnixMilli(), counts[i])
	}
}
