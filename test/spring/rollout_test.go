package spring

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

const (
	workPartitions = 4

	assignor       = "spring.kafka.consumer.properties.partition.assignment.strategy=org.apache.kafka.clients.consumer."
	quickHeartbeat = "spring.kafka.consumer.heartbeat-interval=250ms"
	kip848         = "spring.kafka.consumer.properties.group.protocol=consumer"
)

// rollout is one group whose members come and go while records arrive.
type rollout struct {
	t       *testing.T
	k       *harness.Kafka
	sent    int
	members []interface{ notes() []string }
}

func newRollout(t *testing.T) *rollout {
	return &rollout{t: t, k: newKafka(t, workPartitions, "work")}
}

func (r *rollout) spring(properties ...string) *springApp {
	s := startSpring(r.t, r.k, "Worker", properties...)
	r.members = append(r.members, s)
	return s
}

func (r *rollout) headwater(protocol string) (n *notebook, stop func()) {
	n = new(notebook)
	r.members = append(r.members, n)
	return n, startHeadwater(r.t, r.k, worker(n), app.Env(map[string]string{"KAFKA_GROUP_PROTOCOL": protocol}))
}

func worker(n *notebook) fx.Option {
	return listener.For(n.self, listener.Group("workers"), listener.Topics("work"),
		listener.OnEvery(func(n *notebook, _ context.Context, value string) error { n.note(value); return nil }))
}

// feed writes a record to each partition.
func (r *rollout) feed() {
	for partition := range int32(workPartitions) {
		r.k.ProduceTo("work", partition, harness.Record(fmt.Sprint("k", partition), strconv.Itoa(r.sent)))
		r.sent++
	}
}

// share keeps records coming until these members have the partitions, and each has handled more.
func (r *rollout) share(members ...interface{ notes() []string }) {
	r.t.Helper()
	for _, member := range members {
		before := len(member.notes())
		harness.Eventually(r.t, fmt.Sprintf("%T to get records", member), func() bool {
			r.feed()
			return len(member.notes()) > before
		})
	}
	r.k.WaitBalanced("workers", "work", len(members))
	r.feed()
}

// finish requires that each record was handled. Either side may repeat one whose
// commit met a rebalance.
func (r *rollout) finish() {
	r.t.Helper()
	r.k.WaitCaughtUp("workers", "work")
	times := make([]int, r.sent)
	for _, member := range r.members {
		for _, note := range member.notes() {
			i, _ := strconv.Atoi(note)
			times[i]++
		}
	}
	for i, n := range times {
		if n == 0 {
			r.t.Errorf("record %d of %d was lost", i, r.sent)
		} else if n > 1 {
			r.t.Logf("record %d of %d was handled %d times", i, r.sent, n)
		}
	}
}

// Each side leads the group once, because the older member does.
func TestGroupRollsToHeadwaterAndBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, protocol string
		spring         []string
	}{
		{"default assignors", "classic", []string{quickHeartbeat}},
		{"cooperative only", "classic", []string{quickHeartbeat, assignor + "CooperativeStickyAssignor"}},
		{"both on KIP-848", "consumer", []string{kip848}},
		{"Headwater alone on KIP-848", "consumer", []string{quickHeartbeat}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRollout(t)
			old := r.spring(c.spring...)
			r.share(old)
			ours, stop := r.headwater(c.protocol)
			r.share(ours, old)
			old.stop()
			r.share(ours)
			back := r.spring(c.spring...)
			r.share(back, ours)
			stop()
			r.share(back)
			r.finish()
		})
	}
}

// With no assignor in common, one side has to stop before the other starts.
func TestGroupOnRangeAssignorMovesByStopAndStart(t *testing.T) {
	r := newRollout(t)
	old := r.spring(assignor + "RangeAssignor")
	r.share(old)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	if err := app.RunContext(ctx, settings(r.k), worker(new(notebook))); err == nil || !strings.Contains(err.Error(), "Inconsistent group protocol") {
		t.Errorf("beside Spring, the app ended with: %v", err)
	}
	old.stop()
	r.feed()
	ours, stop := r.headwater("classic")
	r.share(ours)
	stop()
	r.feed()
	r.share(r.spring(assignor + "RangeAssignor"))
	r.finish()
}

// The broker will not convert a group whose assignments carry an assignor's own
// data, as librdkafka's do from the second rebalance on.
func TestSpringOnKIP848CannotJoinHeadwaterOnClassic(t *testing.T) {
	r := newRollout(t)
	ours, _ := r.headwater("classic")
	r.share(ours)
	second, _ := r.headwater("classic")
	r.share(second, ours)
	expect(t, startSpring(t, r.k, "Refused", kip848), "refused")
	r.share(second, ours)
	r.finish()
}
