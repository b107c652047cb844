package kafkatest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var memberCases = map[string]func(*fixture){
	"reads what it starts and commits":   readsWhatItStartsAndCommits,
	"hands a partition over":             handsAPartitionOver,
	"hears of a join with no partition":  hearsOfAJoinWithNoPartition,
	"is seen in a rebalance":             isSeenInARebalance,
	"follows its subscription":           followsItsSubscription,
	"keeps its place if static":          keepsItsPlaceIfStatic,
	"loses its partitions when expelled": losesItsPartitionsWhenExpelled,
	"hears of a loss in a revoke":        hearsOfALossInARevoke,
	"ends when the group refuses it":     endsWhenTheGroupRefusesIt,
}

func readsWhatItStartsAndCommits(f *fixture) {
	f.k.CreateTopic("a", 2)
	f.k.CreateTopic("b", 1)
	started, paused, foreign := f.partition("a", 0), f.partition("a", 1), f.partition("b", 0)
	f.k.ProduceTo("a", 0, numbered(0, 5)...)
	f.k.ProduceTo("a", 1, numbered(0, 5)...)
	f.k.ProduceTo("b", 0, numbered(0, 5)...)
	r := f.join("one")
	r.holding(2)
	want(f, "no commit", r.committed(started), []record.Commit{{TopicPartition: started, Offset: record.NoOffset}})

	r.calls <- func() {
		r.Start(foreign, 0)
		r.Start(started, 2)
	}
	r.until("records", func() bool { return r.read.last[started].Next == 5 })
	r.locked(func() {
		want(f, "values", r.read.values(started), valuesOf(numbered(2, 3)))
		want(f, "records of other partitions", len(r.read.records[paused])+len(r.read.records[foreign]), 0)
	})

	p := positions(5, started)
	f.check(r.Commit(f.patient(), p))
	disowned := positions(1, started)
	disowned.Owned = func() bool { return false }
	want(f, "a commit that is not owned", r.Commit(f.patient(), disowned), kafka.ErrRebalancing)
	want(f, "commits", r.committed(started), p.Commits)

	if f.kip848 && !harness.Apache() {
		// The embedded broker does not name the topics of such a group's members.
		return
	}
	owners, err := f.admin().Owners(f.patient(), f.k.Name("g"))
	f.check(err)
	want(f, "owners", owners, map[record.TopicPartition]string{started: "one", paused: "one"})
	members, err := f.admin().Members(f.patient(), f.k.Name("g"))
	f.check(err)
	want(f, "members", members, []string{"one"})
}

func handsAPartitionOver(f *fixture) {
	f.k.CreateTopic("a", 2)
	first := f.join("one")
	both := first.holding(2)
	first.calls <- func() {
		first.Start(both[0], 0)
		first.Start(both[1], 0)
	}
	first.locked(func() {
		first.onRevoke = func(ctx context.Context, partitions []record.TopicPartition) {
			if err := first.Commit(ctx, positions(9, partitions...)); err != nil {
				f.Logf("a commit in a revoke: %v", err)
			}
		}
	})
	second := f.join("two")
	moved, kept := second.holding(1)[0], first.holding(1)[0]
	want(f, "the commit of the revoke", second.committed(moved), positions(9, moved).Commits)

	f.k.ProduceTo("a", moved.Partition, numbered(0, 1)...)
	f.k.ProduceTo("a", kept.Partition, numbered(0, 1)...)
	first.until("the partition that stayed to go on", func() bool { return len(first.read.records[kept]) == 1 })
	first.leave()
	want(f, "records of the partition that moved", len(first.read.records[moved]), 0)
	want(f, "partitions held after Close", len(first.held), 0)
	second.holding(2)
}

func isSeenInARebalance(f *fixture) {
	f.k.CreateTopic("a", 2)
	a, first, handOver := f.admin(), f.join("one"), make(chan struct{})
	await := func(what string, wanted bool) {
		harness.Eventually(f, what, func() bool {
			rebalancing, err := a.Rebalancing(f.patient(), f.k.Name("g"))
			return err == nil && rebalancing == wanted
		})
	}
	first.holding(2)
	await("a stable group", false)
	first.locked(func() { first.onRevoke = func(context.Context, []record.TopicPartition) { <-handOver } })
	defer close(handOver)
	f.join("two").holding(0)
	// Under the classic protocol the group is stable during a revoke, until it needs that member again.
	f.join("three")
	await("a rebalance", true)
}

func hearsOfAJoinWithNoPartition(f *fixture) {
	f.k.CreateTopic("a", 1)
	f.join("one").holding(1)
	f.join("two").holding(0)
}

func followsItsSubscription(f *fixture) {
	if f.kip848 && !harness.Apache() {
		f.Skip("the embedded broker overlooks a heartbeat that changes only the subscription")
	}
	f.k.CreateTopic("a", 1)
	f.k.CreateTopic("b", 2)
	r := f.join("one")
	r.holding(1)
	for _, step := range []struct {
		topics []string
		held   int
	}{{[]string{f.k.Name("a"), f.k.Name("b")}, 3}, {[]string{f.k.Name("b")}, 2}, {nil, 0}} {
		subscribed := make(chan error)
		r.calls <- func() { subscribed <- r.Subscribe(step.topics) }
		f.check(<-subscribed)
		r.holding(step.held)
	}
}

func keepsItsPlaceIfStatic(f *fixture) {
	f.k.CreateTopic("a", 2)
	other, first := f.join("other"), f.join("one", "group.instance.id=one")
	f.k.WaitBalanced("g", "a", 2)
	held := first.holding(1)
	other.holding(1)
	other.locked(func() {
		other.onRevoke = func(context.Context, []record.TopicPartition) { f.Error("the other member gave up a partition") }
	})
	first.leave()
	want(f, "members after Close", len(f.k.Members("g")), 2)
	successor := f.join("two", "group.instance.id=one")
	want(f, "the successor's partitions", successor.holding(1), held)
	f.check(successor.Commit(f.patient(), positions(1, held...)))
	other.locked(func() { other.onRevoke = nil })
}

// expel removes a member from the group, as the end of its session would.
func (f *fixture) expel(clientID string) {
	group, ctx := f.k.Name("g"), f.patient()
	if f.kip848 {
		groups, err := f.k.Admin.DescribeConsumerGroups(ctx, group)
		f.check(err)
		for _, m := range groups[group].Members {
			if m.ClientID == clientID {
				leave := kmsg.NewPtrConsumerGroupHeartbeatRequest()
				leave.Group, leave.MemberID, leave.MemberEpoch = group, m.MemberID, -1
				_, err = leave.RequestWith(ctx, f.k.Client)
			}
		}
		f.check(err)
		return
	}
	groups, err := f.k.Admin.DescribeGroups(ctx, group)
	f.check(err)
	for _, m := range groups[group].Members {
		if m.ClientID == clientID {
			leave := kmsg.NewPtrLeaveGroupRequest()
			leave.Group, leave.Members = group, []kmsg.LeaveGroupRequestMember{{MemberID: m.MemberID}}
			_, err = leave.RequestWith(ctx, f.k.Client)
		}
	}
	f.check(err)
}

func losesItsPartitionsWhenExpelled(f *fixture) {
	f.k.CreateTopic("a", 1)
	r := f.join("one")
	tp := r.holding(1)[0]
	p := positions(3, tp)
	p.Owned = func() (owned bool) {
		r.locked(func() { owned = r.lost == 0 })
		return owned
	}
	f.expel("one")
	want(f, "a commit of an expelled member", r.Commit(f.patient(), p), kafka.ErrRebalancing)
	r.until("the loss, and a new assignment", func() bool { return r.lost == 1 && slices.Contains(r.held, tp) })
	want(f, "commits", r.committed(tp)[0].Offset, record.NoOffset)
	f.check(r.Commit(f.patient(), positions(4, tp)))
}

func hearsOfALossInARevoke(f *fixture) {
	f.k.CreateTopic("a", 2)
	r, revoking, ended := f.join("one"), make(chan struct{}), make(chan error, 1)
	r.holding(2)
	patience := f.patient()
	r.locked(func() {
		r.onRevoke = func(ctx context.Context, partitions []record.TopicPartition) {
			r.locked(func() { r.onRevoke = nil })
			close(revoking)
			for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil && patience.Err() == nil; <-tick {
				// The last of these fail, which may be how the client learns of the loss.
				_ = r.Commit(patience, positions(1, partitions...))
			}
			ended <- cmp.Or(patience.Err(), r.Commit(patience, positions(2, partitions...)))
		}
	})
	f.join("two")
	select {
	case <-revoking:
	case <-patience.Done():
		f.Fatal("nothing was revoked")
	}
	f.expel("one")
	want(f, "a commit after the loss", <-ended, kafka.ErrRebalancing)
}

func endsWhenTheGroupRefusesIt(f *fixture) {
	f.k.CreateTopic("a", 1)
	fake := f.k.Fake()
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		switch response := request.ResponseKind().(type) {
		case *kmsg.JoinGroupResponse:
			response.ErrorCode = kerr.GroupAuthorizationFailed.Code
			return response, nil, true
		case *kmsg.ConsumerGroupHeartbeatResponse:
			response.ErrorCode = kerr.GroupAuthorizationFailed.Code
			return response, nil, true
		}
		return nil, nil, false
	})
	r := f.join("one")
	var failure error
	harness.Eventually(f, "the end of the member", func() bool {
		r.locked(func() { failure = r.failure })
		return failure != nil
	})
	want(f, "the error", failure, kafka.ErrUnauthorized)
}
