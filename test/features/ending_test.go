package features_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

func sessions(grace, idle time.Duration) []listener.Option {
	return []listener.Option{
		state.KeepSessions("s", state.Sessioning[string]{Gap: 10 * time.Second, Grace: grace, Idle: idle, Merge: func(a, b string) string { return a + " +" + b }}),
		listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
			return s.sessions.Update(ctx, func(text string) string { return text + e.Text })
		}),
		state.OnClose((*timed).Closed),
	}
}

func TestSessionsMergeWhenARecordBridgesThemAndCloseAfterTheGap(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(sessions(20*time.Second, time.Hour)...)
		s.at("a", 5, 20, 12, 2, 30)
		open, err := s.sessions.Query(t.Context(), "a")
		equal(t, nil, err)
		equal(t, []string{"a 2-20 open: 5 + 20 12 2", "a 30-30 open: 30"}, []string{show(open[0]), show(open[1])})
		s.Stop()
		s.Start()
		s.at("a", 50, 29)
		s.want("a 2-20: 5 + 20 12 2")
		s.Advance(2 * time.Hour)
		s.want("a 30-30: 30", "a 50-50: 50")
		s.at("a", 59, 60)
		letters := s.DeadLetters("in")
		equal(t, []string{`{"Second":29,"Text":" 29"}`, `{"Second":59,"Text":" 59"}`}, values(letters))
		equal(t, "headwater.Late", letters[0].Failure().Cause)
	})
}

func TestSessionsAreThoseOfTheSortedRecordsWhateverTheirOrderWithinTheGrace(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		random, s := rand.New(rand.NewPCG(seed, 3)), &timed{service: &service{t: t}}
		options := []listener.Option{state.KeepSessions("s", state.Sessioning[string]{Gap: 10 * time.Second, Grace: 40 * time.Second, Merge: func(a, b string) string { return a + b }}),
			listener.OnEvery(func(s *timed, ctx context.Context, _ event) error {
				return s.sessions.Update(ctx, func(text string) string { return text + "x" })
			}), state.OnClose((*timed).Closed), listener.Group("g"), listener.Topics("in")}
		s.App = listenertest.New(t, listener.For(s.with, options...))
		s.Stop()
		var seconds []int
		for n := range 80 {
			seconds = append(seconds, 7*n+random.IntN(40))
		}
		s.at("a", append(seconds, 10_000)...)
		s.Start()
		var want []string
		for slices.Sort(seconds); len(seconds) > 0; {
			n := 1
			for n < len(seconds) && seconds[n]-seconds[n-1] < 10 {
				n++
			}
			want, seconds = append(want, fmt.Sprintf("a %d-%d:%s", seconds[0], seconds[n-1], strings.Repeat("x", n))), seconds[n:]
		}
		s.want(want...)
	}
}

func (s *timed) Slide(ctx context.Context, e event) error {
	if err := s.sliding.Add(ctx, e.Text); err != nil {
		return err
	}
	text := fmt.Sprint(s.sliding.Len(ctx), ":")
	for _, value := range s.sliding.All(ctx) {
		text += value
	}
	return s.note(ctx, text)
}

func TestASlidingWindowEndsAtEachRecord(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(state.KeepSliding[string]("s", state.Slide{Size: 10 * time.Second, Grace: 5 * time.Second}), listener.OnEvery((*timed).Slide))
		s.at("a", 1, 5, 5, 11, 15)
		s.want("1: 1", "2: 1 5", "3: 1 5 5", "3: 5 5 11", "2: 11 15")
		s.Stop()
		s.Start()
		s.at("a", 10, 9, 100)
		s.want("4: 1 5 5 10", "1: 100")
		equal(t, "headwater.Late", s.DeadLetters("in")[0].Failure().Cause)
		equal(t, 1, len(slices.DeleteFunc(s.live(), func(key string) bool { return !strings.HasPrefix(key, "s/") })))
	})
}

func TestInTimeOrderSessionsSlidingWindowsAndExpiryLeaveNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.OutOfOrder(0), entries, state.Expire("entries", time.Minute), state.DropRepeats("seen", time.Minute, func(e event) string { return e.Text }),
			state.KeepSliding[string]("l", state.Slide{Size: 10 * time.Second}), state.KeepSessions("s", state.Sessioning[string]{Gap: 10 * time.Second}), state.OnClose((*timed).Closed),
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				return errors.Join(s.sliding.Add(ctx, e.Text), s.entries.Put(ctx, e.Second, e.Text), s.sessions.Update(ctx, func(text string) string { return text + e.Text }))
			}))
		s.at("a", 1, 9, 9, 19, 20)
		if len(s.live()) == 0 {
			t.Fatal("nothing is stored")
		}
		s.Stop()
		s.Start()
		s.at("a", 1000)
		s.want("a 1-9: 1 9", "a 19-20: 19 20")
		equal(t, nil, s.live())
	})
}

func TestEntriesExpireByTheRecordsTimeAndASilentKeysByTheClock(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(state.Expire("entries", 10*time.Second), entries, listener.OnEvery(func(s *timed, ctx context.Context, e event) (err error) {
			var has []int
			for k := range s.entries.All(ctx) {
				has = append(has, k)
			}
			if slices.Sort(has); e.Second == 16 {
				err = s.entries.Delete(ctx, 2)
			}
			return errors.Join(err, s.entries.Put(ctx, e.Second%3, ""), s.note(ctx, has))
		}))
		s.at("a", 0, 1, 6, 10, 11, 16, 21)
		s.want("[]", "[0]", "[0 1]", "[0 1]", "[0 1]", "[1 2]", "[1]")
		s.Advance(9 * time.Second)
		equal(t, map[int]string{0: "", 1: ""}, listenertest.Map[int, string](s.App, "entries", "a"))
		s.Advance(3 * time.Second)
		equal(t, nil, s.live())
	})
}

func TestEntriesStayOnceTheirStateNoLongerExpires(t *testing.T) {
	t.Parallel()
	s := &timed{service: &service{t: t}}
	options := []listener.Option{listener.Group("g"), listener.Topics("in"), entries, tenSeconds,
		listener.OnEvery(func(s *timed, ctx context.Context, e event) error { return s.entries.Put(ctx, e.Second, "") })}
	s.App = listenertest.New(t, listener.For(s.with, append(options, state.Expire("entries", time.Second))...))
	s.at("a", 1)
	s.Stop()
	s.Start(listener.For(s.with, options...))
	s.at("a", 5)
	s.Advance(time.Hour)
	equal(t, map[int]string{1: "", 5: ""}, listenertest.Map[int, string](s.App, "entries", "a"))
}

func TestARepeatIsDroppedWithinThePeriodOfTheRecordThatCounted(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(state.DropRepeats("seen", 10*time.Second, func(e event) string { return e.Text }), listener.Retry(listener.Backoff{Attempts: 1}),
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error { return s.note(ctx, e.Text, e.Second) }))
		s.fail(only("b3"))
		for _, e := range []event{{0, "a"}, {2, "k"}, {3, "b"}, {4, "b"}, {5, "k"}, {9, "a"}, {1, "a"}, {10, "a"}, {13, "b"}, {14, ""}} {
			s.Send("in", "k", e)
		}
		s.Send("in", "other", event{10, "a"})
		s.want("a0", "k2", "b3", "b4", "a10", "a10")
		equal(t, 2, len(s.DeadLetters("in")))
		s.Advance(12 * time.Second)
		equal(t, nil, s.live())
	})
}
