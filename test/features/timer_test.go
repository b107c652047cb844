package features_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

var (
	streamTimers = state.KeepTimers[string]("t", state.StreamClock)
	wallTimers   = state.KeepTimers[string]("t", state.WallClock)
	firing       = state.OnTimer((*timed).Fired)
	// obeying takes "set ID SECONDS", counted from the event or now, and the like.
	obeying = listener.OnEvery((*timed).Obey)
)

func (s *timed) Obey(ctx context.Context, e event) error {
	var verb, id string
	var seconds time.Duration
	_, _ = fmt.Sscan(e.Text, &verb, &id, &seconds)
	switch from := state.EventTime(ctx); verb {
	case "set":
		if state.StreamTime(ctx).IsZero() {
			from = listener.Now(ctx)
		}
		return s.timers.Set(ctx, id, from.Add(seconds*time.Second), e.Text)
	case "cancel":
		return s.timers.Cancel(ctx, id)
	case "many":
		for i := range 1200 {
			if err := s.timers.Set(ctx, fmt.Sprint(i), from.Add(time.Hour), ""); err != nil {
				return err
			}
		}
		return nil
	case "finish":
		return errors.Join(s.windows.CloseThrough(ctx, from.Add(time.Hour)), state.ForgetTime(ctx))
	case "get":
		t, _ := s.timers.Get(ctx, id)
		return s.note(ctx, "got ", t.Value)
	}
	return s.note(ctx, "record", e.Text)
}

func (s *timed) Fired(ctx context.Context, t state.Timer[string]) error {
	return s.note(ctx, t.Key, " fired: ", t.Value)
}

func (s *timed) tell(key string, at int, commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		s.Send("in", key, event{at, command})
	}
}

func TestStreamTimersFireInOrderBeforeTheRecordThatReachesThem(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(streamTimers, obeying, firing)
		s.tell("a", 0, "set z 10", "set y 20", "set x 20", "set gone 5", "cancel gone", "cancel never", "set moved 1", "set moved 30", "get moved")
		s.at("b", 100)
		s.Advance(time.Hour)
		s.want("got set moved 30", "record 100")
		s.at("a", 9, 20)
		s.want("record 9", "a fired: set z 10", "a fired: set x 20", "a fired: set y 20", "record 20")
		// Too late to cancel.
		s.tell("a", 31, "cancel moved", "get moved")
		s.want("a fired: set moved 30", "got ")
		equal(t, []string{"@time/1:a/", "@time/1:b/"}, s.stored())
	})
}

func TestStreamTimerInThePastFiresAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(streamTimers, obeying, firing)
		s.at("a", 100)
		s.tell("a", 0, "set old 10")
		s.want("record 100", "a fired: set old 10")
		equal(t, []string{"@time/1:a/"}, s.stored())
	})
}

func TestTimerCanRepeatButNotStandStill(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(streamTimers, obeying, state.OnTimer(func(s *timed, ctx context.Context, t state.Timer[string]) error {
			next := min(secondOf(t.At)+10, 30)
			return errors.Join(s.note(ctx, secondOf(state.StreamTime(ctx))), s.timers.Set(ctx, t.ID, second(next), ""))
		}))
		s.tell("a", 0, "set beat 10")
		s.at("a", 100)
		s.want("10", "20", "30", "record 100")
		if message := s.Records("in-dlt")[0].Failure().Message; !strings.Contains(message, "would fire without end") {
			t.Error(message)
		}
	})
}

func TestWallTimersFireWithNoRecordsAndLeaveNothingBehind(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(wallTimers, obeying, firing)
		s.tell("a", 0, "set x 60", "set y 10", "set y 120", "set z 5", "cancel z")
		s.tell("b", 0, "set x 90", "set now 0")
		s.want("b fired: set now 0")
		s.Advance(59 * time.Second)
		s.want()
		s.Advance(time.Second)
		s.want("a fired: set x 60")
		s.Advance(time.Hour)
		s.want("b fired: set x 90", "a fired: set y 120")
		equal(t, nil, s.stored())
	})
}

func TestFailedTimerIsRetriedUnderOneIDWhileItsKeyWaits(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(wallTimers, obeying, listener.Filter(func(r listener.Record) bool { return r.Offset >= 0 }),
			listener.Retry(listener.Backoff{Attempts: listener.Forever, First: time.Minute, Max: time.Minute}),
			state.OnTimer(func(s *timed, ctx context.Context, _ state.Timer[string]) error {
				return s.note(ctx, listener.RecordID(ctx))
			}))
		id := `in/0/t/"a"/"x"/` + s.Now().Add(time.Second).UTC().Format(time.RFC3339)
		s.fail(only(id))
		s.tell("a", 0, "set x 1")
		s.Advance(time.Second)
		s.at("a", 1)
		s.want(id)
		s.fail(nil)
		s.Advance(time.Minute)
		s.want(id, "record 1")
	})
}

func TestForgetTimeLetsClosedWindowsBeHandledAndThenLeavesNothingOfAKey(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(tenSeconds, closing, streamTimers, firing, listener.On("add", (*timed).Add), listener.Fallback((*timed).Obey))
		s.Send("in", "a", event{5000, " 5000"}, listener.Type("add"))
		s.tell("a", 5000, "set x 1", "many", "finish")
		s.want("a 5000-5010: 5000")
		equal(t, nil, s.stored())
		s.Send("in", "a", event{1, " 1"}, listener.Type("add"))
		s.at("a", 9000)
		s.want("a 0-10: 1", "record 9000")
	})
}

func TestStuckKeyWithManyDueTimersHoldsUpNoOtherKeys(t *testing.T) {
	everywhere(t, func(_ *testing.T, start func(...listener.Option) *timed) {
		s := start(wallTimers, obeying, listener.Retry(listener.Backoff{Attempts: listener.Forever, First: time.Minute, Max: time.Minute}),
			state.OnTimer(func(s *timed, ctx context.Context, t state.Timer[string]) error {
				if t.Key == "a" {
					return nil
				}
				return s.Fired(ctx, t)
			}))
		s.fail(only("record gate", "record stuck"))
		s.tell("a", 0, " gate")
		s.tell("a", 0, slices.Repeat([]string{"set x -5"}, 260)...)
		s.tell("a", 0, " stuck")
		s.fail(only("record stuck"))
		s.Advance(time.Minute)
		s.take()
		s.tell("b", 0, "set x 5")
		s.Advance(5 * time.Second)
		s.want("b fired: set x 5")
	})
}
