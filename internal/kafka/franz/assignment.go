package franz

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// assignment keeps a member's partitions, and passes the library's callbacks on to the
// listener. The library calls them one at a time, on goroutines of its own, and also
// where nothing has changed.
type assignment struct {
	reader   *reader
	listener kafka.RebalanceListener
	// announced is set once the listener has heard of a join.
	announced bool

	mu   sync.Mutex
	held map[record.TopicPartition]bool
	// session ends when the partitions in held are lost.
	session context.Context
	cancel  context.CancelFunc
}

func newAssignment(r *reader, l kafka.RebalanceListener) *assignment {
	a := &assignment{reader: r, listener: l, held: map[record.TopicPartition]bool{}}
	a.session, a.cancel = context.WithCancel(context.Background())
	return a
}

func (a *assignment) assigned(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	a.mu.Lock()
	added := slices.DeleteFunc(partitionsOf(topics), func(tp record.TopicPartition) bool { return a.held[tp] })
	for _, tp := range added {
		a.held[tp] = true
	}
	a.mu.Unlock()
	if len(added) > 0 || !a.announced {
		a.announced = true
		a.listener.Assigned(added)
	}
}

func (a *assignment) revoked(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	a.giveUp(partitionsOf(topics))
}

// lost goes by held: the library's list may already be that of a later assignment.
func (a *assignment) lost(context.Context, *kgo.Client, map[string][]int32) {
	a.mu.Lock()
	a.cancel()
	all := slices.SortedFunc(maps.Keys(a.held), comparePartitions)
	a.mu.Unlock()

	a.giveUp(all)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.session, a.cancel = context.WithCancel(context.Background())
}

func (a *assignment) giveUp(partitions []record.TopicPartition) {
	a.mu.Lock()
	session := a.session
	partitions = slices.DeleteFunc(partitions, func(tp record.TopicPartition) bool { return !a.held[tp] })
	a.mu.Unlock()
	if len(partitions) == 0 {
		return
	}

	a.listener.Revoked(session, slices.Clone(partitions), session.Err() != nil)

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, tp := range partitions {
		delete(a.held, tp)
		a.reader.Pause(tp)
	}
}

// endSession notes a loss ahead of the library's callback, which always follows.
func (a *assignment) endSession() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancel()
}

func (a *assignment) resume(tp record.TopicPartition, at kafka.Position) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held[tp] {
		a.reader.Resume(tp, at)
	}
}

// covers reports whether the member may commit those partitions.
func (a *assignment) covers(commits []record.Commit) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session.Err() == nil && !slices.ContainsFunc(commits, func(c record.Commit) bool { return !c.Follows && !a.held[c.TopicPartition] })
}

func partitionsOf(topics map[string][]int32) (partitions []record.TopicPartition) {
	for topic, numbers := range topics {
		for _, number := range numbers {
			partitions = append(partitions, record.TopicPartition{Topic: topic, Partition: number})
		}
	}
	slices.SortFunc(partitions, comparePartitions)
	// A topic that was created anew has its partitions listed twice.
	return slices.Compact(partitions)
}

func comparePartitions(a, b record.TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}
