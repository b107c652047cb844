package kafkatest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// replica polls a member of group g on a goroutine of its own, and is its listener.
type replica struct {
	kafka.Member
	f *fixture
	// calls are made between polls.
	calls chan func()
	leave func()

	mu       sync.Mutex
	held     []record.TopicPartition
	joined   bool
	lost     int
	read     reading
	failure  error
	onRevoke func(context.Context, []record.TopicPartition)
}

// join subscribes to topic a.
func (f *fixture) join(clientID string, properties ...string) *replica {
	r := &replica{f: f, calls: make(chan func())}
	group := kafka.Group{Name: f.k.Name("g"), KIP848: f.kip848, SessionTimeout: 20 * time.Second}
	var err error
	r.Member, err = f.client.NewMember(f.config(append(properties, "client.id="+clientID)...), group, r)
	f.check(err)
	f.check(r.Subscribe([]string{f.k.Name("a")}))
	ctx, stop := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() { r.poll(ctx) })
	r.leave = sync.OnceFunc(func() {
		stop()
		polling.Wait()
		f.check(r.Close())
	})
	f.Cleanup(r.leave)
	return r
}

func (r *replica) poll(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case call := <-r.calls:
			call()
		default:
		}
		brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
		batches, err := r.Poll(brief, kafka.MaxPollRecords)
		cancel()
		r.locked(func() {
			r.read.add(batches)
			r.failure = err
		})
		if err != nil {
			return
		}
	}
}

func (r *replica) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// until waits for a condition, which runs under the lock.
func (r *replica) until(what string, condition func() bool) {
	r.f.Helper()
	harness.Eventually(r.f, what, func() (met bool) {
		var failure error
		r.locked(func() { met, failure = condition(), r.failure })
		if !met {
			r.f.check(failure)
		}
		return met
	})
}

// holding waits until the replica has n partitions, and returns them.
func (r *replica) holding(n int) (held []record.TopicPartition) {
	r.f.Helper()
	r.until("the replica's share", func() bool {
		held = slices.Clone(r.held)
		return r.joined && len(held) == n
	})
	return held
}

// Assigned notes the partitions.
func (r *replica) Assigned(partitions []record.TopicPartition) {
	r.locked(func() { r.joined, r.held = true, append(r.held, partitions...) })
}

// Revoked calls the case's hook, unless the partitions are lost.
func (r *replica) Revoked(ctx context.Context, partitions []record.TopicPartition, lost bool) {
	var hook func(context.Context, []record.TopicPartition)
	if r.locked(func() { hook = r.onRevoke }); hook != nil && !lost {
		hook(ctx, partitions)
	}
	r.locked(func() {
		r.held = slices.DeleteFunc(r.held, func(tp record.TopicPartition) bool { return slices.Contains(partitions, tp) })
		if ctx.Err() != nil {
			r.lost += len(partitions)
		}
	})
}

// committed waits until the partitions' commits are stable.
func (r *replica) committed(partitions ...record.TopicPartition) (commits []record.Commit) {
	r.f.Helper()
	harness.Eventually(r.f, "stable commits", func() bool {
		commits, _ = r.Committed(r.f.Context(), partitions)
		return len(commits) == len(partitions)
	})
	return commits
}

func positions(offset int64, partitions ...record.TopicPartition) kafka.Positions {
	p := kafka.Positions{Owned: func() bool { return true }}
	for _, tp := range partitions {
		p.Commits = append(p.Commits, record.Commit{TopicPartition: tp, Offset: offset, Metadata: "note", Epoch: firstEpoch})
	}
	return p
}
