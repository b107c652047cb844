package broker

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/bubble"
)

const session = 6 * time.Second

// group is played request by request, in fake time.
type group struct {
	t       *testing.T
	network kfake.VirtualNetwork
}

type player struct {
	*group
	client *kgo.Client
	id     string
	joined *kmsg.JoinGroupResponse
}

func play(t *testing.T, test func(*group)) {
	bubble.Test(t, func(t *testing.T) {
		g := &group{t: t}
		b, err := Start(Config{Listen: "127.0.0.1:9092", Network: &g.network})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(b.Close)
		test(g)
	})
}

// newPlayer has an id, and has yet to join with it.
func (g *group) newPlayer() *player {
	client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:9092"), kgo.Dialer(g.network.DialContext), kgo.DisableClientMetrics())
	if err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(client.Close)
	p := &player{group: g, client: client}
	<-p.join()
	return p
}

// send returns once the broker has the request. The channel tells whether it was answered within three sessions.
func (p *player) send(request kmsg.Request, take func(kmsg.Response)) <-chan error {
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(p.t.Context(), 3*session)
		defer cancel()
		response, err := p.client.SeedBrokers()[0].Request(ctx, request)
		if err == nil && take != nil {
			take(response)
		}
		done <- err
	}()
	synctest.Wait()
	return done
}

func (p *player) join() <-chan error {
	return p.send(&kmsg.JoinGroupRequest{
		Group: "g", MemberID: p.id, SessionTimeoutMillis: int32(session.Milliseconds()), RebalanceTimeoutMillis: 300_000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
	}, func(response kmsg.Response) {
		p.joined = response.(*kmsg.JoinGroupResponse)
		p.id = p.joined.MemberID
	})
}

func (p *player) sync() <-chan error {
	request := &kmsg.SyncGroupRequest{Group: "g", MemberID: p.id, Generation: p.joined.Generation}
	for _, m := range p.joined.Members {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID})
	}
	return p.send(request, nil)
}

func (p *player) wantJoined(joining <-chan error, members int) {
	p.t.Helper()
	if err := <-joining; err != nil {
		p.t.Fatalf("the join was not answered: %v", err)
	} else if err := kerr.ErrorForCode(p.joined.ErrorCode); err != nil || p.joined.LeaderID == p.id && len(p.joined.Members) != members {
		p.t.Fatalf("joined with %d members, want %d: %v", len(p.joined.Members), members, err)
	}
}

// leaderAlone returns the only member of a stable group.
func (g *group) leaderAlone() *player {
	leader := g.newPlayer()
	leader.wantJoined(leader.join(), 1)
	<-leader.sync()
	return leader
}

func TestAGroupGoesOnAfterAMemberHasWaitedForADeadLeader(t *testing.T) {
	for _, leaves := range []bool{false, true} {
		t.Run(fmt.Sprint("leaves=", leaves), func(t *testing.T) {
			play(t, func(g *group) {
				leader, follower := g.leaderAlone(), g.newPlayer()
				joining := follower.join()
				leader.wantJoined(leader.join(), 2)
				follower.wantJoined(joining, 2)
				follower.sync()
				// The leader's last sign of life is later than the follower's.
				time.Sleep(time.Second)
				<-leader.send(&kmsg.HeartbeatRequest{Group: "g", MemberID: leader.id, Generation: leader.joined.Generation}, nil)
				if leaves {
					leader.send(&kmsg.LeaveGroupRequest{Group: "g", Members: []kmsg.LeaveGroupRequestMember{{MemberID: follower.id}}}, nil)
				}
				time.Sleep(session - time.Second/2)
				first, second := g.newPlayer(), g.newPlayer()
				joining = first.join()
				second.wantJoined(second.join(), 2)
				first.wantJoined(joining, 2)
			})
		})
	}
}

func TestAMemberKeepsItsPlaceWhileItWaitsForASlowOne(t *testing.T) {
	play(t, func(g *group) {
		waiting, slow := g.leaderAlone(), g.newPlayer()
		joining := slow.join()
		waiting.wantJoined(waiting.join(), 2)
		slow.wantJoined(joining, 2)
		<-waiting.sync()
		joining = waiting.join()
		for range 2 * session / time.Second {
			time.Sleep(time.Second)
			<-slow.send(&kmsg.HeartbeatRequest{Group: "g", MemberID: slow.id, Generation: slow.joined.Generation}, nil)
		}
		slow.wantJoined(slow.join(), 2)
		waiting.wantJoined(joining, 2)
	})
}

func TestAMemberThatHangsUpDuringItsJoinIsExpelled(t *testing.T) {
	// Whether kfake takes such a member's answer for delivered is left to chance.
	for range 10 {
		play(t, func(g *group) {
			leader, killed := g.leaderAlone(), g.newPlayer()
			killed.join()
			killed.client.Close()
			synctest.Wait()
			leader.wantJoined(leader.join(), 2)
			<-leader.sync()
			time.Sleep(time.Second)
			leader.wantJoined(leader.join(), 1)
		})
	}
}
