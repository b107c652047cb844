// Package doctor owns the checks of a group for the mistakes that keep it from
// scaling, or lose its data.
//
// These checks report by a threshold:
//
//   - stuck-key: a key's next record stays unfinished for two seconds while the group runs.
//   - few-keys: there are fewer than 20 keys for each partition, and each has been seen five times on average.
//   - empty-partitions: a partition has no record, in a topic that averages at least 20 for each.
//   - hot-partition: a partition has over three times the mean of the others in use.
//   - hot-key: a key has five times the mean of the others, and over a partition's fair share or a quarter of all records.
//   - lag-near-retention: unread records have reached 75% of retention.ms or retention.bytes, or are deleted.
//
// It may import remote and display.
package doctor
