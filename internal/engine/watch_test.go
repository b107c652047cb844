package engine

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
)

// troubled is the cluster in memory with what it cannot have by itself.
type troubled struct {
	kafka.Admin
	rebalancing, empty, replaced atomic.Bool
}

func (r *rig) troubled() *troubled {
	admin := &troubled{Admin: r.Cluster}
	r.admin = admin
	return admin
}

func (a *troubled) Rebalancing(context.Context, string) (bool, error) {
	return a.rebalancing.Load(), nil
}

func (a *troubled) Identify(ctx context.Context, topics []string) (kafka.Identity, error) {
	found, err := a.Admin.Identify(ctx, topics)
	if found.Cluster = map[bool]string{false: "first", true: "second"}[a.replaced.Load()]; a.empty.Load() {
		clear(found.Topics)
	}
	return found, err
}

func TestAQuietPartitionIsCommittedAgainBeforeItsCommitCanExpire(t *testing.T) {
	for _, l := range []plan.Listener{{Topics: []string{"a"}}, {Topics: []string{"a"}, Partitions: []int32{0}}, stateful} {
		inBubble(t, func(r *rig) {
			r.settings.KIP848 = true
			r.start(l, sleeps)
			r.send("a", "k", "1")
			for range 3 {
				r.wait(time.Second)
				// Only a commit within the shortest retention that a broker allows brings it back.
				_ = r.DeleteGroup(t.Context(), "g")
				r.wait(time.Minute - time.Second)
				r.wantCommit("a", 1)
			}
		})
	}
}

func TestAListenerWhoseTopicsHaveGoneIsUnreadyAndThenEnds(t *testing.T) {
	inBubble(t, func(r *rig) {
		cluster := r.troubled()
		r.start(plan.Listener{}, sleeps)
		for _, empty := range []bool{true, false, true} {
			cluster.empty.Store(empty)
			r.wait(3 * time.Second)
			if err := r.Ready(); (err != nil) != empty || empty && !strings.Contains(err.Error(), "no longer has the topics a, b, out") {
				t.Fatalf("with empty=%v, readiness is %v", empty, err)
			}
		}
		r.wait(missingPatience)
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), "the next start creates them") {
			t.Errorf("it ended with %v", err)
		}
	})
}

func TestAListenerEndsWhenItsBrokersBelongToAnotherCluster(t *testing.T) {
	inBubble(t, func(r *rig) {
		cluster := r.troubled()
		r.start(plan.Listener{}, sleeps)
		cluster.replaced.Store(true)
		r.wait(3 * time.Second)
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), "now belong to cluster second") {
			t.Errorf("it ended with %v", err)
		}
	})
}

func TestAGroupThatWasCopiedToAnotherClusterGoesOnFromItsCommits(t *testing.T) {
	inBubble(t, func(r *rig) {
		cluster, l := r.troubled(), plan.Listener{Topics: []string{"a"}}
		r.start(l, sleeps)
		r.send("a", "k", "1")
		r.wait(time.Second)
		_ = r.stop()
		cluster.replaced.Store(true)
		r.Delete("a")
		_ = r.Create(t.Context(), "a", 1, 1, nil)
		r.send("a", "k", "1", "2")
		r.start(l, sleeps)
		r.wait(time.Second)
		r.wantCalls("1", "2")
	})
}

func TestAReplicaSaysWhenItsGroupIsStuckInARebalance(t *testing.T) {
	inBubble(t, func(r *rig) {
		cluster := r.troubled()
		r.settings.ShutdownTimeout, r.settings.SessionTimeout = 25*time.Second, 6*time.Second
		r.start(plan.Listener{}, sleeps)
		for _, step := range []struct {
			rebalancing bool
			lasts       time.Duration
			said        int
		}{{true, 30 * time.Second, 0}, {false, time.Minute, 0}, {true, time.Minute, 1}, {false, time.Hour, 1}} {
			cluster.rebalancing.Store(step.rebalancing)
			if r.wait(step.lasts); r.logs.FilterMessageSnippet("stuck in a rebalance").Len() != step.said {
				t.Fatalf("after %+v it has logged %v", step, r.logs.All())
			}
		}
	})
}
