package source

import (
	"fmt"
	"testing"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

func keyed(topic, key string, by kafka.Partitioner, partitions int32) *record.Record {
	return &record.Record{Key: []byte(key), TopicPartition: record.TopicPartition{Topic: topic, Partition: by.Of([]byte(key), partitions)}}
}

func TestARecordIsHeldIfItsPartnerIsElsewhereAndNeverUnderOnePartitioner(t *testing.T) {
	byLast := kafka.Partitioner{Name: "last", Of: func(key []byte, n int32) int32 { return int32(key[len(key)-1]) % n }}
	byLength := kafka.Partitioner{Name: "length", Of: func(key []byte, n int32) int32 { return int32(len(key)) % n }}
	all := append([]kafka.Partitioner{byLast, byLength}, kafka.Partitioners...)
	for _, partitions := range []int32{2, 3, 12} {
		for _, a := range all {
			for _, b := range all {
				check := NewPartners([]string{"a", "b"}, partitions)
				for i := range 1000 {
					key := fmt.Sprint("order-", i)
					pair := []*record.Record{keyed("a", key, a, partitions), keyed("b", key, b, partitions)}
					for topic, r := range pair {
						check.learn(check.topics[topic], r.Key, r.Partition)
					}
					for _, r := range pair {
						// Two partitioners that are both unknown can be compared only by the keys that are remembered.
						if err := check.Check(r); err != nil && a.Name == b.Name || err == nil && pair[0].Partition != pair[1].Partition && i < sampleKeys {
							t.Fatalf("%s and %s on %d partitions, key %s of %s: %v", a.Name, b.Name, partitions, key, r.Topic, err)
						}
					}
				}
			}
		}
	}
}

func TestAStrayRecordHoldsNoOtherKey(t *testing.T) {
	check, java := NewPartners([]string{"a", "b"}, 6), kafka.Partitioners[0]
	stray := keyed("b", "stray", java, 6)
	stray.Partition = (stray.Partition + 1) % 6
	for i := range 100 {
		for topic, name := range []string{"a", "b"} {
			r := keyed(name, fmt.Sprint(i), java, 6)
			if check.learn(check.topics[topic], r.Key, r.Partition); check.Check(r) != nil {
				t.Fatal(check.Check(r))
			}
		}
		if i == 10 {
			check.learn(check.topics[1], stray.Key, stray.Partition)
		}
	}
	if check.Check(stray) == nil {
		t.Error("the stray record is handled")
	}
}
