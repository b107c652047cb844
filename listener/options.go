package listener

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/scheduler"
	"github.com/headwater/headwater/internal/topology"
)

// Topics names the topics to read. A new group starts at their earliest records.
//
// Here and wherever a topic is named, "eu/orders" is the topic orders on the
// cluster that KAFKA_EU_BROKERS points to.
func Topics(names ...string) Option {
	return func(d *topology.Declaration) {
		for _, name := range names {
			if !slices.Contains(d.Topics, name) {
				d.Topics = append(d.Topics, name)
			}
		}
	}
}

// Group names the consumer group, under which Kafka keeps the listener's
// position and state. The default is the name of the service's package or, in
// package main, the name of its type in lower case. Name the group before you
// rename either: a new group starts from the beginning.
func Group(name string) Option {
	return func(d *topology.Declaration) { d.Group = name }
}

// ExactlyOnce commits emits, dead letters and the listener's position together,
// in Kafka transactions. Declaring state turns it on. A handler's calls to other
// systems can still repeat after a crash; see [RecordID].
func ExactlyOnce() Option {
	return func(d *topology.Declaration) { d.ExactlyOnce = true }
}

// Workers sets how many handlers of this listener may run at once, in place of
// the WORKERS setting.
func Workers(n int) Option {
	return func(d *topology.Declaration) {
		if n < 1 {
			d.Mistake("listener.Workers(%d): at least one is needed", n)
		}
		d.Workers = n
	}
}

// PartitionOrder handles all records of a partition in order, not only those of
// one key. Parallelism is then capped by the number of partitions.
func PartitionOrder() Option {
	return func(d *topology.Declaration) { d.Order = scheduler.ByPartition }
}

// Unordered lets any records run at the same time, also those of one key.
func Unordered() Option {
	return func(d *topology.Declaration) { d.Order = scheduler.Unordered }
}

// Timeout cancels a handler's context after that long, and fails the attempt.
// A handler that ignores its context cannot be stopped: its key waits until it
// returns, and what it writes too late is refused. There is none by default.
func Timeout(limit time.Duration) Option {
	return func(d *topology.Declaration) {
		if limit <= 0 {
			d.Mistake("listener.Timeout(%v): it must be positive", limit)
		}
		d.Timeout = limit
	}
}
