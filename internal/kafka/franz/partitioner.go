package franz

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/record"
)

// partitioner keeps a record's own partition, and otherwise chooses as Java clients do.
type partitioner struct{}

// ForTopic is the library's hook.
func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &topicPartitioner{java: kgo.StickyKeyPartitioner(nil).ForTopic(topic)}
}

// topicPartitioner is called under the library's lock.
type topicPartitioner struct {
	java kgo.TopicPartitioner
	// own is set if the last record named its partition.
	own bool
	// again is set when that record is about to be asked about once more. By then the
	// library has written the first answer into it.
	again bool
}

// RequiresConsistency says whether the record must wait for a partition without a leader.
func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != record.AnyPartition || p.java.RequiresConsistency(r)
}

// Partition chooses one of n.
func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	if !p.again {
		p.own = r.Partition != record.AnyPartition
	}
	if p.again = false; p.own {
		return int(r.Partition)
	}
	return p.java.Partition(r, n)
}

// OnNewBatch moves the records without a key on to another partition.
func (p *topicPartitioner) OnNewBatch() {
	p.again = true
	p.java.(kgo.TopicPartitionerOnNewBatch).OnNewBatch()
}
