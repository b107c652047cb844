package features_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

var (
	otherTopic = listener.Topics("other")
	entries    = state.KeepMap[int, string]("entries")
)

// Append adds a record to its key's map, and notes all of that.
func (s *timed) Append(ctx context.Context, text string) error {
	if err := s.entries.Put(ctx, s.entries.Len(ctx), text); err != nil {
		return err
	}
	var all []string
	for i := range s.entries.Len(ctx) {
		text, _ := s.entries.Get(ctx, i)
		all = append(all, text)
	}
	return s.note(ctx, strings.Join(all, " "))
}

func TestTopicsShareAKeysStateInTheOrderOfTheirTimestamps(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(otherTopic, entries, listener.OnEvery((*timed).Append))
		s.Send("in", "a", "1")
		s.Send("other", "b", "x")
		s.Stop()
		for i, topic := range []string{"other", "in", "in", "other"} {
			s.Advance(time.Second)
			s.Send(topic, "a", string(rune('2'+i)))
		}
		s.Start()
		s.want("1", "x", "1 2", "1 2 3", "1 2 3 4", "1 2 3 4 5")
	})
}

func TestAListenerGainsATopicAndKeepsItsState(t *testing.T) {
	both(t, func(t *testing.T, calls *service, start starter) {
		s := &timed{service: calls}
		reading := func(topics ...string) []listener.Option {
			return []listener.Option{listener.Group("g"), listener.Topics(topics...), entries, listener.OnEvery((*timed).Append)}
		}
		a := start(listener.For(s.with, reading("in")...))
		a.Send("in", "a", "1")
		a.Stop()
		a.Start(listener.For(s.with, reading("in", "other")...))
		a.Send("other", "a", "2")
		a.Stop()
		a.Start(listener.For(s.with, reading("in")...))
		a.Send("in", "a", "3")
		s.want("1", "1 2", "1 2 3")
	})
}

func TestHandlersAreChosenByTopicAndThenByType(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		named := func(name string) func(*service, context.Context, string) error {
			return func(s *service, ctx context.Context, value string) error { return s.note(ctx, name, " ", value) }
		}
		a := start(s.on(listener.Topics("other", "${THIRD:third}"),
			listener.On("x", named("x anywhere")), listener.On("y", named("y anywhere")),
			listener.On("x", named("x in other"), listener.InTopic("other")),
			listener.OnEvery(named("all in third"), listener.InTopic("${THIRD:third}")),
		), app.Env(map[string]string{"KAFKA_PREFIX": "test."}))
		for _, topic := range []string{"in", "other", "third"} {
			a.Send(topic, "k", "1", listener.Type("x"))
			a.Send(topic, "k", "2", listener.Type("y"))
		}
		s.want("x anywhere 1", "y anywhere 2", "x in other 1", "y anywhere 2", "all in third 1", "all in third 2")
	})
}

// Expire sets a timer 8 s after the record's timestamp, or cancels it.
func (s *timed) Expire(ctx context.Context, r listener.Record) error {
	if string(r.Value) == "cancel" {
		return errors.Join(s.timers.Cancel(ctx, "t"), s.note(ctx, string(r.Key), " cancelled"))
	}
	return s.timers.Set(ctx, "t", r.Timestamp.Add(8*time.Second), "late")
}

func TestAWallClockTimerWaitsForTheRecordsWrittenBeforeItWasDue(t *testing.T) {
	for _, cancelledIn := range []string{"in", "other"} {
		t.Run(cancelledIn, func(t *testing.T) {
			everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
				s := start(otherTopic, wallTimers, firing, listener.OnEvery((*timed).Expire), listener.PartitionOrder())
				for _, key := range []string{"in time", "too late", "never"} {
					s.Send("in", key, "set")
				}
				s.Stop()
				s.Advance(7 * time.Second)
				s.Send(cancelledIn, "in time", "cancel")
				s.Advance(3 * time.Second)
				s.Send(cancelledIn, "too late", "cancel")
				s.Start()
				calls := strings.Join(s.take(), ", ")
				if !strings.HasPrefix(calls, "in time cancelled, ") || strings.Contains(calls, "in time fired") || !strings.Contains(calls, "never fired") {
					t.Fatal(calls)
				}
			})
		})
	}
}

func TestASilentKeysWindowsCloseOnceItHasBeenIdle(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(state.KeepWindows[string]("w", state.Windowing{Size: 10 * time.Second, Grace: time.Hour, Idle: 80 * time.Second}),
			listener.OnEvery((*timed).Add), state.OnClose((*timed).Closed))
		s.at("silent", 1, 12)
		for n := range 3 {
			s.at("busy", n)
			s.Advance(79 * time.Second)
		}
		equal(t, 2, len(s.take()))
		s.Stop()
		s.Advance(11 * time.Second)
		s.Start()
		equal(t, 1, len(s.take()))
		s.at("silent", 13)
		equal(t, 1, len(s.DeadLetters("in")))
	})
}

func TestTheLengthOfALargeMapFollowsChangesAndTheirUndoing(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(entries, listener.OnEvery(func(s *timed, ctx context.Context, change [2]int) (err error) {
			_ = s.entries.Len(ctx)
			for i := change[0]; i < change[1]; i++ {
				err = errors.Join(err, s.entries.Put(ctx, i, "x"))
			}
			for i := change[1]; i < change[0]; i++ {
				err = errors.Join(err, s.entries.Delete(ctx, i))
			}
			return listener.Permanent(errors.Join(err, s.note(ctx, s.entries.Len(ctx))))
		}))
		s.fail(only("200"))
		for _, change := range [][2]int{{0, 100}, {90, 110}, {0, 200}, {300, 105}, {0, 0}} {
			s.Send("in", "k", change)
		}
		s.want("100", "110", "200", "105", "105")
	})
}
