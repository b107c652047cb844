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
//   - If a member goes while it waits for the leader's assignment, kfake miscounts who has joined from then on.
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
	// joining ends the heartbeats for a member's join.
	joining map[member]context.CancelFunc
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
	r := &rebalances{cluster: cluster, client: client, joining: map[member]context.CancelFunc{}}
	r.open, r.closing = context.WithCancel(context.Background())
	cluster.ControlKey(kmsg.JoinGroup.Int16(), r.join)
	cluster.ControlKey(kmsg.SyncGroup.Int16(), r.sync)
	return r
}

func (r *rebalances) close() {
	r.mu.Lock()
	r.closing()
	r.mu.Unlock()
	r.running.Wait()
	r.client.Close()
}

// join keeps the member's session going until its join is answered, and sees to it that it has one.
func (r *rebalances) join(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	join := request.(*kmsg.JoinGroupRequest)
	m, before := memberOf(join.Group, join.MemberID, join.InstanceID), r.cluster.GroupInfo(join.Group)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endJoin(m); m == (member{group: m.group}) || before == nil || r.open.Err() != nil {
		return nil, nil, false
	}
	var ctx context.Context
	ctx, r.joining[m] = context.WithCancel(r.open)
	r.running.Go(func() {
		for sleep(ctx, keepAliveInterval) {
			now := r.cluster.GroupInfo(m.group)
			if r.heartbeat(m, now); now == nil || now.State != "PreparingRebalance" || now.Epoch != before.Epoch {
				break
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if ctx.Err() == nil {
			r.endJoin(m)
		}
	})
	return nil, nil, false
}

// endJoin needs mu.
func (r *rebalances) endJoin(m member) {
	if end := r.joining[m]; end != nil {
		end()
		delete(r.joining, m)
	}
}

// sync has a member wait for the leader's assignment here, so that it never does inside kfake.
func (r *rebalances) sync(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	asked := request.(*kmsg.SyncGroupRequest)
	m := memberOf(asked.Group, asked.MemberID, asked.InstanceID)
	r.mu.Lock()
	r.endJoin(m)
	r.mu.Unlock()
	waits := func(g *kfake.GroupInfo) bool {
		return g != nil && g.State == "CompletingRebalance" && g.Epoch == asked.Generation
	}
	if leads := len(asked.GroupAssignment) > 0; !leads && waits(r.cluster.GroupInfo(m.group)) {
		r.cluster.SleepControl(func() {
			alive := time.Now()
			for delay := time.Millisecond; sleep(r.open, delay); delay = min(2*delay, 50*time.Millisecond) {
				now := r.cluster.GroupInfo(m.group)
				if !waits(now) {
					return
				} else if time.Since(alive) >= keepAliveInterval {
					alive = time.Now()
					r.heartbeat(m, now)
				}
			}
		})
	}
	return nil, nil, false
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
