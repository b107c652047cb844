package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
)

// The thresholds are set so that chance alone hardly ever crosses them.
const (
	// keysPerPartition is what hashing needs to load partitions about evenly.
	keysPerPartition = 20
	// enoughRecords is the least from which anything is concluded about spread.
	enoughRecords = 100
	// repeats is how often keys recur, on average, once nearly all have been seen.
	repeats = 5
	// A partition or key is hot at these multiples of the others' mean.
	hotPartition, hotKey = 3, 5
)

func (e *examination) checkPartitions(s *sample) {
	partitions := s.spans.Partitions()
	if needed := int64(max(enoughRecords, keysPerPartition*len(partitions))); s.records < needed {
		e.skip("empty-partitions, hot-partition: %s has %s to judge by, and they need %d", s.topic, display.Count(s.records, "record"), needed)
		return
	}
	empty := slices.DeleteFunc(slices.Clone(partitions), func(p int32) bool { return s.spans[p].End > s.spans[p].Start })
	if len(empty) > 0 {
		e.find("empty-partitions", s.topic,
			fmt.Sprintf("%d of %d partitions got none of %d records: %v", len(empty), len(partitions), s.spans.Offsets(), empty),
			"Their owners idle. Key the records by something with more values, and let producers choose the partition by key.")
	}
	busiest := slices.MaxFunc(partitions, func(a, b int32) int { return cmp.Compare(s.byPartition[a], s.byPartition[b]) })
	most, others := s.byPartition[busiest], int64(len(s.byPartition)-1)
	if most*others > hotPartition*(s.records-most) {
		e.find("hot-partition", s.topic,
			fmt.Sprintf("partition %d has %d%% of %d records, %d times the mean of the others in use", busiest, 100*most/s.records, s.records, most*others/(s.records-most)),
			"One replica carries it, however many run. Split its hot key if there is one; otherwise use more keys, or check the producers' partitioner.")
	}
}

func (e *examination) checkKeys(s *sample) {
	keys := slices.SortedFunc(maps.Values(s.keys), func(a, b *key) int {
		return cmp.Or(cmp.Compare(b.records, a.records), cmp.Compare(a.name, b.name))
	})
	if split := slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return len(k.partitions) == 1 }); len(split) > 0 {
		e.find("split-key", s.topic,
			fmt.Sprintf(`%d of %d keys came on several partitions, such as "%s" on %v`, len(split), len(keys), split[0].name, slices.Sorted(slices.Values(split[0].partitions))),
			"Such a key has no order, and a state on each partition. Give all producers Java's partitioner (murmur2_random in librdkafka), and keep the partition count fixed.")
	}
	if s.keyed < enoughRecords {
		e.skip("few-keys, hot-key: %s has %s with a key, and they need %d", s.topic, display.Count(s.keyed, "record"), enoughRecords)
		return
	}
	partitions, distinct := int64(len(s.spans)), int64(len(keys))
	if wanted := keysPerPartition * partitions; distinct < wanted && s.keyed < repeats*distinct {
		e.skip("few-keys: the keys of %s have not recurred enough to tell how many there are", s.topic)
	} else if distinct < wanted {
		e.find("few-keys", s.topic,
			fmt.Sprintf("%d records have %s for %s; an even load takes about %d", s.keyed, display.Count(distinct, "key"), display.Count(partitions, "partition"), wanted),
			"Key by the smallest thing that needs its records in order, or use fewer partitions.")
	}
	// More than one partition's fair share cannot be balanced by any assignment.
	top := keys[0]
	if top.records*max(4, partitions) > s.keyed && top.records >= enoughRecords/4 && top.records*(distinct-1) >= hotKey*(s.keyed-top.records) {
		e.find("hot-key", s.topic,
			fmt.Sprintf(`key "%s" has %d%% of %d records`, top.name, 100*top.records/s.keyed, s.keyed),
			"Its records run one at a time, so neither replicas nor workers help. Split the key, or use listener.Unordered if order does not matter.")
	}
}
