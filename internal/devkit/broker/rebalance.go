package broker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// keepAliveInterval is well below the least session timeout.
const keepAliveInterval = 300 * time.Millisecond

// rebalances keeps classic groups from three faults of kfake's. Each stalls a group for its rebalance
// timeout, five minutes by default, and each join starts that timeout again.
//
//   - If a member goes or joins again while it waits for the leader's assignment, kfake miscounts who has joined from then on.
//   - It ends the session of a member that is waiting for an answer, and never gives that answer.
//   - It starts no session for a member that has hung up before its join is answered.
type rebalances struct {
	cluster *kfake.Cluster
	// client sends heartbeats for members that cannot.
	client *kgo.Client

	open    context.Context
	closing context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// waits has each member's last request, until that is known to be answered.
	waits map[member]*wait
}

// wait lasts while a group stays in a state and generation.
type wait struct {
	state      string
	generation int32
	end        context.CancelFunc
}

const (
	forJoins      = "PreparingRebalance"
	forAssignment = "CompletingRebalance"
)

func (w *wait) lasts(g *kfake.GroupInfo) bool {
	return g != nil && g.State == w.state && g.Epoch == w.generation
}

// member has an instance id if it is static, and else an id.
type member struct{ group, id, instanceID string }

func memberOf(group, id string, instanceID *string) member {
	if instanceID != nil {
		return member{group: group, instanceID: *instanceID}
	}
	return member{group: group, id: id}
}

func guardRebalances(cluster *kfake.Cluster, client *kgo.Client) *rebalances {
	r := &rebalances{cluster: cluster, client: client, waits: map[member]*wait{}}
	r.open, r.closing = context.WithCancel(context.Background())
	cluster.ControlKey(kmsg.JoinGroup.Int16(), r.join)
	cluster.ControlKey(kmsg.SyncGroup.Int16(), r.sync)
	cluster.ControlKey(kmsg.LeaveGroup.Int16(), r.leave)
	return r
}

func (r *rebalances) close() {
	r.mu.Lock()
	r.closing()
	r.mu.Unlock()
	r.running.Wait()
	r.client.Close()
}

func (r *rebalances) join(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	join := request.(*kmsg.JoinGroupRequest)
	m := memberOf(join.Group, join.MemberID, join.InstanceID)
	r.holdBack(m)
	// A member with neither id is only asking for one.
	if m != (member{group: m.group}) {
		w := &wait{state: forJoins}
		if g := r.cluster.GroupInfo(m.group); g != nil {
			w.generation = g.Epoch
		}
		r.keepAlive(m, w)
	}
	return nil, nil, false
}

func (r *rebalances) sync(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	asked := request.(*kmsg.SyncGroupRequest)
	r.keepAlive(memberOf(asked.Group, asked.MemberID, asked.InstanceID), &wait{state: forAssignment, generation: asked.Generation})
	return nil, nil, false
}

func (r *rebalances) leave(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	leave := request.(*kmsg.LeaveGroupRequest)
	r.holdBack(memberOf(leave.Group, leave.MemberID, nil))
	for _, m := range leave.Members {
		r.holdBack(memberOf(leave.Group, m.MemberID, m.InstanceID))
	}
	return nil, nil, false
}

// holdBack keeps a request from kfake while its member waits for the leader's assignment.
func (r *rebalances) holdBack(m member) {
	r.mu.Lock()
	w := r.waits[m]
	r.mu.Unlock()
	if w != nil && w.state == forAssignment && w.lasts(r.cluster.GroupInfo(m.group)) {
		r.cluster.SleepControl(func() {
			for sleep(r.open, 10*time.Millisecond) && w.lasts(r.cluster.GroupInfo(m.group)) {
			}
		})
	}
}

// keepAlive sends the member's heartbeats while it waits, and one after a join that no other request follows.
func (r *rebalances) keepAlive(m member, w *wait) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.waits[m]; last != nil {
		last.end()
	}
	if r.open.Err() != nil {
		return
	}
	ctx, end := context.WithCancel(r.open)
	w.end, r.waits[m] = end, w
	r.running.Go(func() {
		defer end()
		for waiting := true; waiting && sleep(ctx, keepAliveInterval); {
			g := r.cluster.GroupInfo(m.group)
			if waiting = w.lasts(g); waiting || w.state == forJoins {
				r.heartbeat(m, g)
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.waits[m] == w {
			delete(r.waits, m)
		}
	})
}

// heartbeat may fail, as it does if the broker wants a login. The member is then no worse off.
func (r *rebalances) heartbeat(m member, g *kfake.GroupInfo) {
	if g == nil {
		return
	}
	if i := slices.IndexFunc(g.Members, func(other kfake.GroupMember) bool { return memberOf(m.group, other.MemberID, other.InstanceID) == m }); i >= 0 {
		ctx, cancel := context.WithTimeout(r.open, time.Second)
		defer cancel()
		request := &kmsg.HeartbeatRequest{Group: m.group, Generation: g.Epoch, MemberID: g.Members[i].MemberID, InstanceID: g.Members[i].InstanceID}
		_, _ = request.RequestWith(ctx, r.client.SeedBrokers()[0])
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
