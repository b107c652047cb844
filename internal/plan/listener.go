package plan

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Listener is one consumer group's worth of handlers. Names are as declared,
// without the prefix from the settings.
type Listener struct {
	Group  string
	Topics []string
	// Pattern, if set, stands in for Topics. It may start with a cluster's name.
	Pattern string
	Outputs []string
	Stores  []*Store
	// Codecs go with the stores.
	Codecs []*Codec
	// Disk is nil to keep the stores in memory.
	Disk   func(store.DiskSettings) (store.Provider, error)
	Router Router
	Hooks  Hooks

	// Time is nil unless records are handed over by their times. Feeds are those of the outputs that are steps' topics.
	Time  *TimeOrder
	Feeds []string

	Order       Order
	ExactlyOnce bool
	// Workers is 0 to follow the settings.
	Workers int
	// Start is where to read a partition that has no commit: zero for its
	// earliest record, [Latest], or a time.
	Start time.Time
	// Partitions, unless nil, are read of each topic, outside any group.
	Partitions []int32
	// Shared makes Group a share group.
	Shared bool
	// Broadcast gives each replica a group of its own.
	Broadcast bool
	// Switch is shared with the listeners derived from this one.
	Switch *Switch

	// Transactional runs each call in a transaction of Inbox, which the app sets. Isolation is
	// a sql.IsolationLevel.
	Transactional bool
	Isolation     int
	// SharesTransactions lets calls that wait for a connection have one together.
	SharesTransactions bool
	Inbox              inbox.Inbox

	Naming Naming
	// Diversions come before the usual dead-letter topic, in order.
	Diversions []Diversion
	// RetryDelays has one delay for each trip through a retry topic.
	RetryDelays []time.Duration
	// Parent is set on a listener derived to read the retry or dead-letter topics
	// of another, and is that one's group. Suffix follows that one's topics in its own,
	// wherever that is how they are named.
	Parent, Suffix   string
	ReadsDeadLetters bool
	// Positioned is set on a listener that collects replies, and is called once
	// no new record can be missed. That listener never fails a record, and outlives
	// the modules and the other listeners, which may be waiting for it.
	Positioned func()
}

// Order says which records of a partition must not overlap.
type Order int

const (
	// ByKey keeps the order of each key. Records without a key count as one key.
	ByKey Order = iota
	// ByPartition keeps the order of all.
	ByPartition
	// Unordered keeps none.
	Unordered
)

// Latest is the [Listener.Start] after all records.
var Latest = time.Unix(1<<40, 0)

// Hooks are the service's methods for events other than records. Any may be nil.
type Hooks struct {
	Assigned, Revoked func(context.Context, []record.TopicPartition) error
	Idle              func(context.Context) error
	IdleAfter         time.Duration
}

// ReadsRetries reports whether the listener is derived to read a retry topic.
func (l *Listener) ReadsRetries() bool { return l.Parent != "" && !l.ReadsDeadLetters }
