package listener

import (
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Topics names the topics to read. With state, they share it by key, and need the same
// partition count. The first must stay first from one release to the next.
//
// Here and wherever a topic is named, "eu/orders" is the topic orders on the
// cluster that KAFKA_EU_BROKERS points to. In the name of a topic or a group,
// ${NAME} or ${NAME:default} stands for an environment variable, which here may
// hold a list.
//
// A cluster's name has lower-case letters and digits. In a join with windows or stream timers, a record waits
// until the other topics are known to have nothing earlier.
func Topics(names ...string) Option {
	return topology.Option(func(d *topology.Declaration) { d.Topics = append(d.Topics, names...) })
}

// InTopic follows a handler's method, and gives it only the records of that topic. There it
// takes the place of a handler for all topics that is registered for the same records.
func InTopic(name string) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if name == "" || p.Topic != "" {
			p.Errorf("listener.InTopic names one topic; for another, register the method again")
		}
		p.Topic = name
	})
}

// TopicPattern reads every topic whose whole name, less KAFKA_PREFIX, matches a
// regular expression. New ones are noticed within 30 s. Dead-letter and retry
// topics and changelogs never match. A listener with state joins the topics, and
// reloads its state when they change.
//
// With state, a topic that has another partition count than the state is left out, with an error in
// the log. The group also gets an empty topic "<group>-anchor-changelog". How soon new topics are
// noticed is the property topic.metadata.refresh.interval.ms.
func TopicPattern(pattern string) Option {
	return topology.Option(func(d *topology.Declaration) { d.Pattern = pattern })
}

// Group names the consumer group, under which Kafka keeps the listener's
// position and state. It is required, except with [Broadcast]. Two services with
// the same one would share their records.
func Group(name string) Option {
	return topology.Option(func(d *topology.Declaration) { d.Group = name })
}

// ExactlyOnce commits emits, dead letters and the listener's position together,
// in Kafka transactions. Declaring state turns it on. A handler's calls to other
// systems can still repeat after a crash; see [RecordID].
func ExactlyOnce() Option {
	return topology.Option(func(d *topology.Declaration) { d.ExactlyOnce = true })
}

// Workers sets how many handlers of this listener may run at once, in place of
// the WORKERS setting.
func Workers(n int) Option {
	return topology.Option(func(d *topology.Declaration) {
		if n < 1 {
			d.Errorf("listener.Workers(%d): at least one is needed", n)
		}
		d.Workers = n
	})
}

// PartitionOrder handles all records of a partition in order, not only those of
// one key. Parallelism is then capped by the number of partitions.
func PartitionOrder() Option { return order(plan.ByPartition) }

// Unordered lets any records run at the same time, also those of one key.
func Unordered() Option { return order(plan.Unordered) }

func order(o plan.Order) Option {
	return topology.Option(func(d *topology.Declaration) {
		if d.Order != plan.ByKey && d.Order != o {
			d.Errorf("listener.PartitionOrder and listener.Unordered contradict each other, and a share group has no order; remove one")
		}
		d.Order = o
	})
}

// FromLatest skips the records that a partition holds when the group first reads
// it. The default is to start at the earliest. A commit always comes first.
//
// A partition that is added later is read from its start, and so is a topic that
// comes to match a pattern. In a share group, the broker starts those at their ends too.
func FromLatest() Option { return FromTime(plan.Latest) }

// FromTime starts a partition that has no commit at its first record with a
// timestamp of t or later, or else at its end.
func FromTime(t time.Time) Option {
	return topology.Option(func(d *topology.Declaration) {
		if !d.Start.IsZero() && d.Start.Equal(plan.Latest) != t.Equal(plan.Latest) {
			d.Errorf("listener.FromLatest and listener.FromTime contradict each other; remove one")
		}
		d.Start = t
	})
}

// Partitions has the listener read exactly these partitions of its topics, such as "0-3,8" or
// "${PARTITIONS}", and join no consumer group. Its commits are kept under the group's name all
// the same. Nothing takes them over if the replica stops. Two replicas that read the same
// ones both handle the records, unless the listener has state or [ExactlyOnce]: then they fence
// each other, and each record counts once. One that is fenced again and again waits up to two
// minutes before it takes a partition back.
//
// No other listener may join a group of that name. A query reaches only the keys of its own
// replica.
func Partitions(list string) Option {
	return topology.Option(func(d *topology.Declaration) {
		if d.Partitions != nil {
			d.Errorf("listener.Partitions is given twice; name all in one list")
		}
		d.Partitions = &list
	})
}

// ShareGroup is [Group] for one of Kafka's share groups, whose members get single records in
// place of partitions. So there can be more replicas at work than partitions. Records have no
// order, and are handled at least once.
//
// It needs Kafka 4.2 and the franz-go client. A replica takes as many records as it has workers,
// and takes more once all are finished, so prefer [RetryTopics] to a long [Retry].
//
//   - The locks of its records are renewed while a replica has them. The broker drops a record
//     after five deliveries, by default. A handler's errors do not count towards those, but crashes
//     do, and shutdowns that leave it unfinished. So at its last delivery but one, a record is
//     dead-lettered without a call.
//   - Start-up sets the group to start at the earliest record, or as [FromLatest] says, and to read
//     only committed ones. Without the ACL AlterConfigs on the group, it checks that those are set,
//     and otherwise refuses to run.
//   - State, exactly once, database transactions and seeking are refused. There is no lag to show:
//     use kafka-share-groups.sh.
//   - Package listenertest runs the listener in a consumer group, with no order.
func ShareGroup(name string) Option {
	return topology.Option(func(d *topology.Declaration) {
		d.Group, d.Shared = name, true
		order(plan.Unordered).Declare(d)
	})
}

// OnDemand starts the listener paused, and keeps it out of its group until it is first resumed,
// through app.Control or the console. The app is ready without it.
func OnDemand() Option {
	return topology.Option(func(d *topology.Declaration) { d.OnDemand = true })
}

// Broadcast gives every replica every record, as for filling a cache. Each run of
// a replica has a group of its own, "<group>-<random>", and so starts afresh: at
// the earliest record, or as [FromLatest] or [FromTime] says.
//
// It writes no dead letters, which every replica would write again at every start. A failed record
// is retried until it succeeds, so that all replicas handle the same records. One that is invalid,
// has a [Permanent] error or has used up a set number of attempts is logged, counted and skipped.
//
// The group is deleted at shutdown. It rules out state, exactly once, retry topics and
// [OnDeadLetter].
func Broadcast() Option {
	return topology.Option(func(d *topology.Declaration) { d.Broadcast = true })
}
