package api_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func wantNotes(t *testing.T, n *notebook, want ...any) {
	t.Helper()
	harness.Eventually(t, "the calls", func() bool { return len(n.all()) >= len(want) })
	if got := n.all(); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestWhereANewGroupStartsAndThatACommitComesFirst(t *testing.T) {
	t.Parallel()
	hourAgo := time.Now().Add(-time.Hour)
	for name, tc := range map[string]struct {
		from listener.Option
		want []any
	}{
		"latest":       {listener.FromLatest(), []any{"live", "missed"}},
		"time":         {listener.FromTime(hourAgo), []any{"recent", "live", "missed"}},
		"time to come": {listener.FromTime(hourAgo.AddDate(1, 0, 0)), []any{"live", "missed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, n := harness.NewKafka(t), &notebook{}
			k.CreateTopic("in", 1)
			k.Produce("in", &kgo.Record{Value: []byte("old"), Timestamp: hourAgo.Add(-time.Second)}, &kgo.Record{Value: []byte("recent"), Timestamp: hourAgo})
			module := listener.For(n.self, listener.Group("g"), listener.Topics("in"), listener.PartitionOrder(), listener.OnEvery(note[string]), tc.from)
			stop := start(t, k, module)
			k.WaitCaughtUp("g", "in")
			k.Produce("in", harness.Record("k", "live"))
			k.WaitCaughtUp("g", "in")
			stop()
			k.Produce("in", harness.Record("k", "missed"))
			start(t, k, module)
			wantNotes(t, n, tc.want...)
		})
	}
}

func TestBroadcastGivesEveryReplicaEveryRecordAndLeavesNoGroup(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 3)
	k.Produce("in", harness.Record("k", "before"))
	replicas, stops := []*notebook{{}, {}}, []func(){}
	for _, n := range replicas {
		stops = append(stops, start(t, k, listener.For(n.self, listener.Group("cache"), listener.Topics("in"), listener.Broadcast(), listener.OnEvery(note[string]))))
	}
	k.Produce("in", harness.Record("k", "after"))
	for i, n := range replicas {
		wantNotes(t, n, "before", "after")
		stops[i]()
	}
	groups, err := k.Admin.ListGroups(t.Context())
	if left := slices.DeleteFunc(groups.Groups(), func(g string) bool { return !strings.HasPrefix(g, k.Prefix) }); err != nil || len(left) > 0 {
		t.Errorf("groups left: %v, %v", left, err)
	}
}

func TestAPatternFindsATopicMadeLater(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("orders.web", 2)
	k.CreateTopic("no.orders.here", 1)
	k.Produce("no.orders.here", harness.Record("k", "0"))
	k.Produce("orders.web", harness.Record("k", "1"))
	start(t, k, app.Env(map[string]string{"KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "500"}),
		listener.For(n.self, listener.Group("g"), listener.TopicPattern(`orders\..*`), listener.OnEvery(note[int])))
	wantNotes(t, n, 1)
	k.CreateTopic("orders.phone", 1)
	k.Produce("orders.phone", harness.Record("k", "junk"), harness.Record("k", "2"))
	k.ReadAtLeast("orders.phone-dlt", 1)
	wantNotes(t, n, 1, 2)
}

func TestHooksBracketEachSpellOfOwnership(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 4)
	var owners [4]atomic.Pointer[notebook]
	var assigned atomic.Int32
	module := func(n *notebook) fx.Option {
		pass := func(partitions []listener.Partition, from, to *notebook, change int32) error {
			for _, p := range partitions {
				if assigned.Add(change); !owners[p.Partition].CompareAndSwap(from, to) {
					t.Errorf("%v changed hands out of turn", p)
				}
			}
			return nil
		}
		return listener.For(n.self, listener.Group("g"), listener.Topics("in"),
			listener.OnAssigned(func(n *notebook, _ context.Context, ps []listener.Partition) error { return pass(ps, nil, n, 1) }),
			listener.OnRevoked(func(n *notebook, _ context.Context, ps []listener.Partition) error { return pass(ps, n, nil, -1) }),
			listener.OnEvery(func(n *notebook, _ context.Context, r listener.Record) error {
				if owners[r.Partition].Load() != n {
					t.Errorf("a record of partition %d came outside its hooks", r.Partition)
				}
				return nil
			}))
	}
	work := func(members int) {
		k.WaitBalanced("g", "in", members)
		for p := range int32(4) {
			k.ProduceTo("in", p, harness.Record("k", "v"))
		}
		k.WaitCaughtUp("g", "in")
	}
	stopFirst := start(t, k, module(&notebook{}))
	work(1)
	stopSecond := start(t, k, module(&notebook{}))
	work(2)
	stopFirst()
	work(1)
	if stopSecond(); assigned.Load() != 0 {
		t.Errorf("%d partitions were never revoked", assigned.Load())
	}
}

func TestAFailedHookStopsTheAppBeforeAnyRecord(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("k", "v"))
	err := app.RunContext(t.Context(), settings(k), listener.For(n.self, listener.Group("api_test"), listener.Topics("in"), listener.OnEvery(note[string]),
		listener.OnAssigned(func(*notebook, context.Context, []listener.Partition) error { return errors.New("no cache") })))
	if err == nil || !strings.Contains(err.Error(), "the OnAssigned hook: no cache") || len(n.all()) > 0 {
		t.Errorf("got %v after %v", err, n.all())
	}
}

func TestBatchesRepeatAndLoseNothingAcrossHandOvers(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("in", 4)
	var attempts atomic.Int64
	module := listener.For(n.self, listener.Group("g"), listener.Topics("in"), listener.Retry(listener.Backoff{Attempts: listener.Forever, First: time.Millisecond}),
		listener.OnBatch(func(n *notebook, _ context.Context, batch []int) (err error) {
			for i, v := range batch {
				if attempts.Add(1)%7 == 0 {
					err = errors.Join(err, listener.Failed(i, errors.New("unlucky")))
				} else {
					n.add(v)
				}
			}
			return err
		}, listener.Batch{Records: 50}), listener.RateLimit(100))
	const total = 9000
	var records []*kgo.Record
	for i := range total {
		records = append(records, harness.Record(strconv.Itoa(i%100), strconv.Itoa(i)))
	}
	k.Produce("in", records...)

	stop := start(t, k, module)
	harness.Eventually(t, "the first batches", func() bool { return len(n.all()) > 200 })
	start(t, k, module)
	k.WaitBalanced("g", "in", 2)
	stop()
	k.WaitCaughtUp("g", "in")
	seen := map[any]bool{}
	for _, v := range n.all() {
		seen[v] = true
	}
	if len(seen) != total || len(n.all()) != total {
		t.Errorf("%d calls for %d of %d records", len(n.all()), len(seen), total)
	}
}

func TestARequestFromADrainingHandlerStillGetsItsReply(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	type asker struct{ listener.Requester[int, int] }
	draining := make(chan struct{})
	stop := start(t, k, listener.Requests[int, int]("questions", "answers"),
		app.Job(func(ctx context.Context) error { <-ctx.Done(); close(draining); return nil }),
		listener.For(func(r listener.Requester[int, int]) asker { return asker{r} }, listener.Group("asker"), listener.Topics("in"),
			listener.OnEvery(func(a asker, ctx context.Context, q int) error {
				n.add("asked")
				<-draining
				reply, err := a.Request(ctx, "", q)
				n.add(reply)
				return err
			})))
	start(t, k, listener.For(n.self, listener.Group("answerer"), listener.Topics("questions"),
		listener.RespondToEvery(func(_ *notebook, _ context.Context, q int) (int, error) { return 2 * q, nil }, listener.ReplyTo("answers"))))
	k.WaitBalanced("answerer", "questions", 1)
	k.Spans("in")
	k.Produce("in", harness.Record("k", "21"))
	wantNotes(t, n, "asked")
	stop()
	wantNotes(t, n, "asked", 42)
}
