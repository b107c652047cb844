package cli_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/test/probe"
)

// serve runs a listener of group g on topic in, until the result is called.
func (s scene) serve(constructor any, options ...listener.Option) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := app.RunContext(ctx, fx.Options(app.Env(s.with("HTTP_ADDR", "off", "LOG_LEVEL", "error").env),
			listener.For(constructor, append(options, listener.Group("g"), listener.Topics("in"))...))); err != nil {
			s.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func (s scene) values(topic string) (all []string) {
	for _, r := range s.Read(topic) {
		all = append(all, string(r.Value))
	}
	slices.Sort(all)
	return all
}

type tally struct {
	count state.Value[int]
}

func TestARebuildCountsAReplayedDeadLetterOnceInsideABatch(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("in", 1)
	s.CreateTopic("out", 1)
	s.CreateTopic("g-changelog", 1, "cleanup.policy=compact")
	s.Produce("in", harness.Record("k", "1"), harness.Record("k", "100"), harness.Record("k", "100", "headwater-for-group", s.Name("g")), harness.Record("k", "6"))
	s.SetCommit("g", "in", 0, 4, "")
	s.ok("seek", "g", "--to", "earliest", "--reset-state")
	s.awaitCommit("g", "in", 0)
	s.serve(func(count state.Value[int]) *tally { return &tally{count: count} }, state.Keep[int]("sum"),
		listener.OnBatch(func(t *tally, ctx context.Context, batch []int) error {
			sum, _ := t.count.Get(ctx)
			for _, n := range batch {
				sum += n
			}
			return t.count.Set(ctx, sum)
		}, listener.Batch{}))
	s.WaitCaughtUp("g", "in")
	contains(t, s.ok("state", "get", "g", "k"), "k sum 107")
}

type reminders struct {
	timers state.Timers[string]
	counts state.Windows[int]
	out    listener.Output[string]
}

func TestARebuildEmitsOnlyTheTimersThatHadNotFiredAlsoIfTheyGoByTheClock(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("in", 1)
	s.CreateTopic("out", 1)
	serve := func() (stop func()) {
		return s.serve(func(timers state.Timers[string], counts state.Windows[int], out listener.Output[string]) *reminders {
			return &reminders{timers, counts, out}
		},
			listener.Emits[string]("out"), state.KeepTimers[string]("reminder", state.WallClock),
			state.KeepWindows[int]("count", state.Windowing{Size: 1000 * time.Hour, Idle: 200 * time.Millisecond}),
			listener.OnEvery(func(r *reminders, ctx context.Context, delay string) error {
				if d, err := time.ParseDuration(delay); err == nil {
					return r.timers.Set(ctx, "id", listener.Now(ctx).Add(d), delay)
				}
				return r.counts.Update(ctx, func(n int) int { return n + 1 })
			}),
			state.OnTimer(func(r *reminders, ctx context.Context, t state.Timer[string]) error {
				return r.out.Emit(ctx, t.Key, t.Key)
			}),
			state.OnClose(func(r *reminders, ctx context.Context, w state.Window[int]) error {
				return r.out.Emit(ctx, w.Key, w.Key)
			}))
	}
	// By their timestamps both timers are long past. They were set from the clock, so only one has fired.
	fired, waiting := harness.Record("fired", "1ms"), harness.Record("waiting", "3s")
	fired.Timestamp, waiting.Timestamp = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	s.Produce("in", fired, waiting, harness.Record("idle", "count"))
	stop := serve()
	s.ReadAtLeast("out", 2)
	stop()

	for range 2 {
		s.ok("seek", "g", "--to", "earliest", "--reset-state", "--no-emit")
	}
	s.awaitCommit("g", "in", 0)
	serve()
	s.WaitCaughtUp("g", "in")
	harness.Eventually(t, "the last timer", func() bool { return slices.Contains(s.values("out"), "waiting") })
	equal(t, "what was emitted", fmt.Sprint(s.values("out")), "[fired idle waiting]")
	equal(t, "what is left of the notes", s.ok("state", "list", "g", "--state", "@pending", "--json"), "")
}

func TestRecordsFromBeforeARepartitionAreNotReadAgain(t *testing.T) {
	s := newScene(t)
	const keys = 40
	s.CreateTopic(probe.In, 3)
	s.CreateTopic(probe.Out, 1)
	s.Produce(probe.In, keyed(keys, keys)...)
	s.runProbe(probe.Stateful)
	s.ok("state", "repartition", probe.Group, "--partitions", "5")
	s.Client.PurgeTopicsFromClient(s.Name(probe.In))
	s.Produce(probe.In, keyed(keys, keys)...)
	s.runProbe(probe.Stateful)

	s.refuses(1, "before the topic grew", "seek", probe.Group, "--to", "earliest", "--keep-state")
	refusal := s.exits(1, "seek", probe.Group, "--to", "earliest", "--reset-state").stderr
	s.ok("seek", probe.Group, "--to", regexp.MustCompile(`--to (\S+)`).FindStringSubmatch(refusal)[1], "--reset-state")
	s.refuses(1, "before the topic grew", "seek", probe.Group, "--to", "earliest", "--reset-state")
}
