package cli_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// tills count each shop's sales by the minute, and in all.
type tills struct {
	minutes state.Windows[int]
	total   state.Value[int]
	out     listener.Output[string]
}

func (t *tills) sold(ctx context.Context, _ string) error {
	total, _ := t.total.Get(ctx)
	if err := t.total.Set(ctx, total+1); err != nil {
		return err
	}
	return t.minutes.Update(ctx, func(n int) int { return n + 1 })
}

func (t *tills) closed(ctx context.Context, w state.Window[int]) error {
	total, _ := t.total.Get(ctx)
	return t.out.Emit(ctx, w.Key, fmt.Sprintf("%s@%d:%d/%d", w.Key, w.Start.Minute(), w.Value, total))
}

func TestInTimeOrderARebuildEmitsNoWindowTwiceAndAnErasedKeysWindowNeverCloses(t *testing.T) {
	for name, keyed := range map[string][]listener.Option{"in a listener": nil, "in a step": {listener.KeyBy(func(shop string) string { return shop })}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.CreateTopic("in", 1)
			s.CreateTopic("out", 1)
			hour := time.Now().Add(-2 * time.Hour).Truncate(time.Hour)
			// Each round sells, and runs the service until that many windows have closed.
			round := func(minute int, shops string, closed int) {
				for i, shop := range strings.Fields(shops) {
					r := harness.Record(shop, shop)
					r.Timestamp = hour.Add(time.Duration(minute)*time.Minute + time.Duration(i)*time.Second)
					s.Produce("in", r)
				}
				defer s.serve(func(minutes state.Windows[int], total state.Value[int], out listener.Output[string]) *tills {
					return &tills{minutes, total, out}
				}, append(keyed, listener.OutOfOrder(time.Millisecond), state.KeepWindows[int]("minutes", state.Windowing{Size: time.Minute}), state.Keep[int]("total"),
					listener.Emits[string]("out"), listener.OnEvery((*tills).sold), state.OnClose((*tills).closed))...)()
				s.ReadAtLeast("out", closed)
			}
			round(0, "a b a", 0)
			round(1, "a b c", 2)
			s.ok("seek", "g", "--to", "earliest", "--reset-state", "--no-emit")
			round(2, "b a c z", 5)
			contains(t, s.ok("state", "get", "g", "b", "--json"), "minutes")
			s.ok("state", "erase", "g", "b", "--yes")
			round(3, "z z", 8)
			equal(t, "the windows", fmt.Sprint(s.values("out")), "[a@0:2/2 a@1:1/3 a@2:1/4 b@0:1/1 b@1:1/2 c@1:1/1 c@2:1/2 z@2:1/1]")
		})
	}
}

func TestInTimeOrderOnlyARecordThatHasHadItsTurnIsStuck(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("in", 1)
	s.serve(func() *tills { return new(tills) }, listener.OutOfOrder(time.Minute), listener.OnEvery(func(_ *tills, _ context.Context, text string) error {
		return map[string]error{"bad": errors.New("it is down")}[text]
	}), listener.Retry(listener.Backoff{Attempts: listener.Forever}))
	send := func(key string, ago time.Duration) {
		r := harness.Record(key, key)
		r.Timestamp = time.Now().Add(-ago)
		s.Produce("in", r)
	}
	// Only the first lies behind the watermark. A fourth will take that past the third.
	send("good", 3*time.Hour)
	send("early", time.Hour)
	send("bad", time.Hour+50*time.Second)
	harness.Eventually(t, "the first to be committed", func() bool { return s.Commits("g", "in")[0].At == 1 })
	contains(t, s.exits(0, "stuck", "g", "--interval", "100ms").stderr, "No key is stuck")
	send("later", time.Hour-30*time.Second)
	harness.Eventually(t, "the stuck key", func() bool { return strings.Contains(s.ok("stuck", "g", "--interval", "100ms"), "bad") })
	if listed := s.ok("stuck", "g", "--interval", "100ms"); strings.Contains(listed, "early") {
		t.Errorf("a record that waits for the watermark is listed:\n%s", listed)
	}

	send("late", 5*time.Hour)
	s.ReadAtLeast("in-dlt", 1)
	contains(t, s.exits(0, "dlt", "replay", "in", "--group", "other").stderr, `Group "g" has 1 dead letter pending`)
}
