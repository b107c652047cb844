package features_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

// stamped sends a record with a timestamp, and does not go through the handler's format.
func stamped(a *listenertest.App, topic, key, value string, at time.Time, headers ...listener.Header) {
	a.SendRecord(listener.Record{Topic: topic, Key: []byte(key), Value: []byte(value), Timestamp: at, Headers: headers})
}

// live lists the changelog's keys that are not the partitions' own.
func (s *timed) live() []string {
	return slices.DeleteFunc(s.stored(), func(key string) bool { return strings.HasPrefix(key, "@order/") })
}

func (s *timed) Seen(ctx context.Context, e event) error { return s.note(ctx, e.Text) }

func TestRecordsComeInTimeOrderAlsoAcrossARestart(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.OutOfOrder(5*time.Second), listener.OnEvery((*timed).Seen))
		s.at("a", 3, 1, 6)
		s.want()
		s.at("a", 2, 9)
		s.want(" 1", " 2", " 3")
		s.Stop()
		s.at("a", 4, 1, 20)
		s.Start()
		s.want(" 4", " 6", " 9")
		equal(t, 1, len(s.DeadLetters("in")))
	})
}

func TestALateRecordIsDeadLetteredWithHowLateItWasAndItsReplayIsHandled(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.OutOfOrder(5*time.Second), listener.OnEvery((*timed).Seen))
		s.at("a", 20, 12)
		letters := s.DeadLetters("in")
		equal(t, 1, len(letters))
		if f := letters[0].Failure(); f.Cause != "headwater.Late" || !strings.Contains(f.Message, "late by 3s") {
			t.Errorf("its failure is %+v", f)
		}
		s.SendRecord(listener.Record{Topic: "in", Key: letters[0].Key, Value: letters[0].Value, Headers: []listener.Header{header("headwater-for-group", "g")}})
		s.want(" 12")
	})
}

func TestOldRecordsThatComeSlowlyAreNotLateWithoutTheClock(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.OutOfOrder(0), tenSeconds, listener.OnEvery((*timed).Add), state.OnClose((*timed).Closed))
		for _, n := range []int{1, 2, 2, 11} {
			s.at("a", n)
			s.Advance(48 * time.Hour)
		}
		s.want("a 0-10: 1 2 2")
		equal(t, 0, len(s.DeadLetters("in")))
	})
}

func TestTheClockClosesSilentKeysWhichThenLeaveNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.Lateness(time.Second), state.KeepWindows[string]("w", state.Windowing{Size: time.Hour, Idle: time.Second}), wallTimers,
			listener.OnEvery(func(s *timed, ctx context.Context, text string) error {
				return errors.Join(s.windows.Update(ctx, func(string) string { return text }), s.timers.Set(ctx, "t", listener.Now(ctx).Add(time.Minute), text),
					s.windows.CloseThrough(ctx, state.EventTime(ctx).Add(-time.Hour)))
			}),
			state.OnClose(func(s *timed, ctx context.Context, w state.Window[string]) error { return s.note(ctx, "closed") }),
			state.OnTimer(func(s *timed, ctx context.Context, _ state.Timer[string]) error { return s.note(ctx, "fired") }))
		s.Advance(s.Now().Truncate(time.Hour).Add(time.Hour).Sub(s.Now()))
		for i := range 5 {
			s.Send("in", fmt.Sprint("key", i), "once")
		}
		s.Advance(2 * time.Second)
		s.Advance(10 * time.Minute)
		s.want(slices.Repeat([]string{"fired"}, 5)...)
		s.Stop()
		s.Start()
		s.Advance(time.Hour)
		s.want(slices.Repeat([]string{"closed"}, 5)...)
		equal(t, nil, s.live())
	})
}

// relay is a step that notes what it gets, and feeds the next.
type relay struct {
	Service *service
	Next    listener.Output[string]
	Counts  state.Windows[int]
}

type relayParts struct {
	fx.In

	Service *service
	Next    listener.Output[string] `optional:"true"`
	Counts  state.Windows[int]      `optional:"true"`
}

func step(group string, options ...listener.Option) fx.Option {
	return listener.For(func(p relayParts) *relay { return &relay{p.Service, p.Next, p.Counts} }, append(options, listener.Group(group))...)
}

type keyed struct {
	Key   string `kafka:"key"`
	Topic string `kafka:"topic"`
	Text  string `kafka:"payload"`
}

func (r *relay) Note(ctx context.Context, k keyed) error {
	return r.Service.note(ctx, k.Key, " ", k.Text)
}

func firstLetter(text string) string { return text[:min(1, len(text))] }

func TestAStepGetsABacklogOfManyPartitionsInTimeOrderUnderItsNewKey(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(fx.Supply(s), app.Topics(app.Topic{Name: "in", Partitions: 4}),
			step("g", listener.Topics("in"), listener.KeyBy(firstLetter), listener.Lateness(time.Second), listener.OnEvery((*relay).Note)))
		a.Stop()
		var want []string
		for n := range 40 {
			// Pairs have equal times, and one key, so their offsets decide.
			stamped(a, "in", fmt.Sprint("key", n/2), fmt.Sprint("x", n), a.Now().Add(time.Duration(n/2)*time.Minute))
			want = append(want, fmt.Sprint("x x", n))
		}
		stamped(a, "in", "key0", "", a.Now().Add(time.Hour))
		a.Advance(2 * time.Hour)
		a.Start()
		s.want(want...)
		equal(t, "listener.KeyBy gives the record an empty key", a.DeadLetters("in")[0].Failure().Message)
		equal(t, 0, len(a.DeadLetters("g-repartition")))
	})
}

func TestEqualTimesGoByTopicAndPartitionInAJoinOfUnlikeTopics(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		note := func(r *relay, ctx context.Context, k keyed) error {
			return s.note(ctx, k.Topic, " ", k.Key, " ", k.Text)
		}
		a := start(fx.Supply(s), app.Topics(app.Topic{Name: "left", Partitions: 2}, app.Topic{Name: "right", Partitions: 5}),
			step("g", listener.Topics("right", "left"), listener.Lateness(time.Second), listener.KeyBy(firstLetter, listener.InTopic("right")),
				listener.OnEvery(note, listener.InTopic("left")), listener.On("wanted", note, listener.InTopic("right")), listener.IgnoreOthers()))
		for _, key := range []string{"a", "b", "c", "d"} {
			a.Send("right", key, "k"+key, listener.Type("wanted"))
		}
		a.Send("right", "e", "ke", listener.Type("other"))
		a.Send("left", "k", "first")
		s.want()
		a.Advance(2 * time.Second)
		records := slices.DeleteFunc(a.Records("right"), func(r listener.Record) bool { return string(r.Key) == "e" })
		slices.SortStableFunc(records, func(a, b listener.Record) int { return int(a.Partition - b.Partition) })
		want := []string{"left k first"}
		for _, r := range records {
			want = append(want, "right k "+string(r.Value))
		}
		s.want(want...)
	})
}

func TestStepsChainAndAStuckRecordUpstreamHoldsTheirWindowsOpen(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		count := listener.OnEvery(func(r *relay, ctx context.Context, _ string) error {
			return r.Counts.Update(ctx, func(n int) int { return n + 1 })
		})
		a := start(fx.Supply(s), app.Topics(app.Topic{Name: "in", Partitions: 2}),
			step("first", listener.Topics("in"), listener.Lateness(time.Second), listener.Feeds[string]("minutes"), listener.Retry(listener.Backoff{Attempts: listener.Forever, First: time.Hour}),
				listener.OnEvery(func(r *relay, ctx context.Context, text string) error {
					return errors.Join(r.Next.Emit(ctx, firstLetter(text), text), s.Handle(ctx, text))
				})),
			step("minutes", listener.After("first"), listener.Feeds[string]("hours"), count, state.KeepWindows[int]("m", state.Windowing{Size: time.Minute, Idle: time.Second}),
				state.OnClose(func(r *relay, ctx context.Context, w state.Window[int]) error { return r.Next.Emit(ctx, "all", w.Key) })),
			step("hours", listener.After("minutes"), count, state.KeepWindows[int]("h", state.Windowing{Size: time.Hour}),
				state.OnClose(func(r *relay, ctx context.Context, w state.Window[int]) error {
					return s.note(ctx, w.Value, " minutes")
				})),
		)
		a.Advance(a.Now().Truncate(time.Hour).Add(time.Hour + 58*time.Minute).Sub(a.Now()))
		s.fail(only("a stuck"))
		a.Send("in", "1", "a stuck")
		a.Advance(time.Minute)
		a.Send("in", "2", "a fine")
		a.Advance(time.Second)
		a.Send("in", "3", "b fine")
		a.Advance(30 * time.Minute)
		s.wantInAnyOrder("a stuck", "a fine", "b fine")
		s.fail(nil)
		a.Advance(time.Hour)
		s.want("a stuck", "3 minutes")
		equal(t, 0, len(a.DeadLetters("minutes-repartition"))+len(a.DeadLetters("hours-repartition")))
	})
}

func TestARecordThatAStepCouldNotPlaceIsRefused(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(fx.Supply(s), step("next", listener.After("first"), listener.OnEvery((*relay).Note)),
			step("first", listener.Topics("in"), listener.Lateness(0), listener.Feeds[string]("next"), listener.OnEvery(func(r *relay, ctx context.Context, k keyed) error {
				shift, _ := time.ParseDuration(k.Text)
				return r.Next.At(state.EventTime(ctx).Add(shift)).Emit(ctx, strings.Trim(k.Key, "-"), k.Text)
			})))
		for _, r := range [][2]string{{"k", "1h"}, {"k", "0s"}, {"k", "-1s"}, {"-", "0s"}} {
			a.Send("in", r[0], r[1])
			a.Advance(time.Second)
		}
		a.Send("next-repartition", "k", "stray")
		s.want("k 0s")
		a.Advance(time.Hour)
		s.want("k 1h")
		letters := slices.Concat(a.DeadLetters("in"), a.DeadLetters("next-repartition"))
		equal(t, 3, len(letters))
		for i, cause := range []string{"cannot have the time", "needs a key", "only the listeners that feed a step"} {
			if message := letters[i].Failure().Message; !strings.Contains(message, cause) {
				t.Errorf("letter %d says %q", i, message)
			}
		}
	})
}

func TestInArrivalOrderEachKeyKeepsItsOwnTimeAndNoneWaitsForAnother(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(listener.Repartition(), listener.ArrivalOrder(), tenSeconds, listener.OnEvery((*timed).Add), state.OnClose((*timed).Closed))
		s.at("fast", 100, 110)
		s.at("slow", 1, 2, 10)
		s.Advance(time.Second)
		s.wantInAnyOrder("fast 100-110: 100", "slow 0-10: 1 2")
	})
}

func TestEventTimeIsRightInAListenerWithoutWindows(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(
			s.on(listener.OnEvery(func(s *service, ctx context.Context, text string) error {
				return s.note(ctx, secondOf(state.EventTime(ctx)))
			})),
			listener.For(s.self, listener.Group("payloads"), listener.Topics("events"), listener.RetryTopics(time.Second),
				listener.OnEvery(func(s *service, ctx context.Context, _ event) error {
					return s.note(ctx, secondOf(state.EventTime(ctx)))
				})),
			listener.For(s.self, listener.Group("retried"), listener.Topics("again"), listener.RetryTopics(time.Second),
				listener.OnEvery(func(s *service, ctx context.Context, _ string) error {
					return s.note(ctx, secondOf(state.EventTime(ctx)))
				})))
		stamped(a, "in", "k", "text", second(7))
		a.Send("events", "k", event{Second: 8})
		s.fail(always)
		stamped(a, "again", "k", "text", second(9))
		a.Advance(time.Second)
		s.want("7", "8", "9", "9")
	})
}

func TestMistakesAboutTimeOrderStopStartUpByName(t *testing.T) {
	t.Parallel()
	in, note, late := listener.Topics("in"), listener.OnEvery((*relay).Note), listener.Lateness(time.Second)
	for want, modules := range map[string][]fx.Option{
		"add listener.Lateness":                   {step("g", in, note, listener.KeyBy(firstLetter))},
		"contradict each other":                   {step("g", in, note, late, listener.OutOfOrder(0))},
		"between 0 and 10 years":                  {step("g", in, note, listener.Lateness(-1))},
		"belong to the listeners that feed it":    {step("g", note, late, listener.After("f"))},
		"given twice":                             {step("g", in, note, late, listener.KeyBy(firstLetter), listener.KeyBy(firstLetter))},
		"which the listener does not read":        {step("g", in, note, late, listener.KeyBy(firstLetter, listener.InTopic("other")))},
		"cannot go with listener.TopicPattern":    {step("g", listener.TopicPattern("in.*"), note, late)},
		`with listener.Feeds("g")`:                {step("g", note, listener.After("f"))},
		`with listener.After("f")`:                {step("f", in, note, late, listener.Feeds[string]("g"))},
		"both or neither":                         {step("f", in, note, listener.ArrivalOrder(), listener.Feeds[string]("g")), step("g", note, listener.After("f"))},
		"feeds itself":                            {step("f", note, listener.After("g"), listener.Feeds[string]("g")), step("g", note, listener.After("f"), listener.Feeds[string]("f"))},
		"no handler takes a int":                  {step("g", in, note, state.DropRepeats("seen", time.Hour, func(int) string { return "" }))},
		"write it as in 24*time.Hour":             {step("g", in, note, state.Keep[int]("n"), state.Expire("n", 24))},
		"is for a value or a map":                 {step("g", in, note, state.Expire("w", time.Hour), tenSeconds)},
		"which the listener does not declare":     {step("g", in, note, state.Keep[int]("n"), state.Expire("m", time.Hour))},
		"they need a Merge":                       {step("g", in, note, state.KeepSessions("s", state.Sessioning[int]{Gap: time.Minute, Grace: time.Second}))},
		"of the type that its function takes":     {step("g", in, note, state.Keep[int]("n"), state.Rank("n", strings.Compare))},
		"either listener.Lateness or":             {state.ReadTable[string, int]("t", state.History(time.Hour))},
		"state.History is an option of state.Rea": {step("g", in, note, state.History(time.Hour))},
	} {
		err := app.RunContext(t.Context(), append(modules, fx.Supply(&service{}), app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "error", "KAFKA_BROKERS": "127.0.0.1:1"}), app.Job(func(context.Context) error { return nil }))...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
