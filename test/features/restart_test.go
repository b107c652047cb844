package features_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

func TestWindowsAndTimersOutlastARestartAndCanBeRead(t *testing.T) {
	type counter struct {
		*service
		counts state.Windows[int]
		timers state.Timers[string]
	}
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(listener.For(func(counts state.Windows[int], timers state.Timers[string]) counter {
			return counter{s, counts, timers}
		},
			listener.Group("service"),
			listener.Topics("in"), state.KeepWindows[int]("counts", state.Windowing{Size: time.Second, Retention: time.Hour}),
			state.KeepTimers[string]("later", state.WallClock),
			state.OnTimer(func(c counter, ctx context.Context, t state.Timer[string]) error {
				return c.note(ctx, "timer ", t.Value)
			}),
			listener.OnEvery(func(c counter, ctx context.Context, v string) error {
				return errors.Join(c.note(ctx, v), c.counts.Update(ctx, func(n int) int { return n + 1 }), c.timers.Set(ctx, v, listener.Now(ctx).Add(time.Minute), v))
			})))
		first := a.Now().UTC()
		a.Send("in", "k", "a")
		equal(t, []state.Timer[string]{{Key: "k", ID: "a", At: first.Add(time.Minute), Value: "a"}}, listenertest.Timers[string](a, "later", "k"))

		a.Stop()
		a.Advance(2 * time.Minute)
		a.Send("in", "k", "b")
		s.want("a")
		a.Start()
		s.want("timer a", "b")
		second := a.Now().UTC()
		equal(t, []state.Window[int]{
			{Key: "k", Start: first, End: first.Add(time.Second), Closed: true, Value: 1},
			{Key: "k", Start: second, End: second.Add(time.Second), Value: 1},
		}, listenertest.Windows[int](a, "counts", "k"))
	})
}
