package features_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

// noon is where the tests' event time starts, far from any record's timestamp.
var noon = time.Date(2001, 2, 3, 12, 0, 0, 0, time.UTC)

func second(n int) time.Time { return noon.Add(time.Duration(n) * time.Second) }

func secondOf(t time.Time) int { return int(t.Sub(noon) / time.Second) }

type event struct {
	Second int
	Text   string
}

func (e event) EventTime() time.Time { return second(e.Second) }

// timed is a service with windows or timers, whose calls go to the service in it.
type timed struct {
	*service
	*listenertest.App
	windows  state.Windows[string]
	timers   state.Timers[string]
	entries  state.Map[int, string]
	sessions state.Sessions[string]
	sliding  state.Sliding[string]
}

// everywhere runs a test in memory, through the engine, and with the state on disk.
func everywhere(t *testing.T, test func(t *testing.T, start func(...listener.Option) *timed)) {
	t.Parallel()
	for _, name := range []string{"memory", "broker", "disk"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(options ...listener.Option) *timed {
				s, where := &timed{service: &service{t: t}}, fx.Options()
				if name != "memory" {
					where = listenertest.OnBroker()
				}
				if name == "disk" {
					options = append(options, disk.State())
				}
				s.App = listenertest.New(t, where, onePartition, listener.For(s.with, append(options, listener.Group("g"), listener.Topics("in"))...))
				return s
			})
		})
	}
}

type timedParts struct {
	fx.In

	Windows  state.Windows[string]  `optional:"true"`
	Timers   state.Timers[string]   `optional:"true"`
	Entries  state.Map[int, string] `optional:"true"`
	Sessions state.Sessions[string] `optional:"true"`
	Sliding  state.Sliding[string]  `optional:"true"`
}

func (s *timed) with(p timedParts) *timed {
	s.windows, s.timers, s.entries, s.sessions, s.sliding = p.Windows, p.Timers, p.Entries, p.Sessions, p.Sliding
	return s
}

// at sends a record whose text is its second.
func (s *timed) at(key string, seconds ...int) {
	s.t.Helper()
	for _, n := range seconds {
		s.Send("in", key, event{n, fmt.Sprint(" ", n)})
	}
}

func (s *timed) Add(ctx context.Context, e event) error {
	return s.windows.Update(ctx, func(text string) string { return text + e.Text })
}

func (s *timed) Closed(ctx context.Context, w state.Window[string]) error {
	return s.note(ctx, show(w))
}

func show(w state.Window[string]) string {
	open := map[bool]string{false: " open"}[w.Closed]
	return fmt.Sprintf("%s %d-%d%s:%s", w.Key, secondOf(w.Start), secondOf(w.End), open, w.Value)
}

// stored lists the changelog's live keys, without their version.
func (s *timed) stored() (keys []string) {
	live := map[string]bool{}
	records := s.Records("g-changelog")
	for _, r := range records {
		live[string(r.Key)] = r.Value != nil && !strings.HasPrefix(string(r.Key), "1/@inputs/")
	}
	for _, r := range records {
		if key := string(r.Key); live[key] {
			keys, live[key] = append(keys, strings.TrimPrefix(key, "1/")), false
		}
	}
	slices.Sort(keys)
	return keys
}

func windows(w state.Windowing) listener.Option { return state.KeepWindows[string]("w", w) }

var (
	tenSeconds = windows(state.Windowing{Size: 10 * time.Second})
	adding     = listener.OnEvery((*timed).Add)
	closing    = state.OnClose((*timed).Closed)
)

func TestWindowClosesWhenItsOwnKeysDataPassesItsEnd(t *testing.T) {
	everywhere(t, func(_ *testing.T, start func(...listener.Option) *timed) {
		s := start(tenSeconds, adding, closing)
		s.at("a", 0, 9, 3)
		s.at("b", 1, 500)
		s.Advance(24 * time.Hour)
		s.want("b 0-10: 1")
		s.at("a", 10)
		s.want("a 0-10: 0 9 3")
	})
}

func TestHoppingWindowsOverlapAndCloseInOrderAfterAGap(t *testing.T) {
	everywhere(t, func(_ *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Advance: 4 * time.Second}), adding, closing)
		s.at("a", 1, 4, 9, 1000)
		s.want("a -8-2: 1", "a -4-6: 1 4", "a 0-10: 1 4 9", "a 4-14: 4 9", "a 8-18: 9")
	})
}

func TestRecordWithinTheGraceCountsAndOneAfterItIsDeadLettered(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Grace: 5 * time.Second}), adding, closing)
		s.at("a", 1, 14, 2, 15, 3, -20, 11)
		s.want("a 0-10: 1 2")
		letters := s.Records("in-dlt")
		equal(t, 2, len(letters))
		equal(t, "headwater.Late", letters[0].Failure().Cause)
		equal(t, "the record is late: its event time is 2001-02-03T12:00:03Z, and the window of w until 2001-02-03T12:00:10Z has closed", letters[0].Failure().Message)
	})
}

func TestHandlerCanKeepALateRecordInTheWindowsThatAreStillOpen(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Advance: 5 * time.Second}), closing,
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if err := s.Add(ctx, e); !errors.Is(err, state.ErrLate) {
					return err
				}
				return s.note(ctx, "late", e.Text, " at ", secondOf(state.StreamTime(ctx)))
			}))
		s.at("a", 10, 7, 20)
		s.want("late 7 at 10", "a 5-15: 10 7", "a 10-20: 10")
		equal(t, nil, s.Records("in-dlt"))
	})
}

func TestWindowIsReadableUntilItsRetentionAndThenLeavesTheChangelog(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Retention: 20 * time.Second}),
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if e.Text != "list" {
					return s.Add(ctx, e)
				}
				var all []string
				for w := range s.windows.Since(ctx, second(5)) {
					all = append(all, show(w))
				}
				_, first := s.windows.Get(ctx, second(0))
				return s.note(ctx, first, all)
			}))
		s.at("a", -1, 1, 11, 21)
		for _, n := range []int{29, 30, 50} {
			s.Send("in", "a", event{n, "list"})
		}
		s.want("true [a 0-10: 1 a 10-20: 11 a 20-30 open: 21]", "false [a 10-20: 11 a 20-30: 21]", "false []")
		equal(t, []string{"@time/1:a/"}, s.stored())
	})
}

func TestCloseThroughClosesEarlyAndOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Grace: time.Hour}), closing,
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if e.Text == "close" {
					return s.windows.CloseThrough(ctx, e.EventTime())
				}
				return s.Add(ctx, e)
			}))
		s.at("a", 45, 21, 1, 35)
		s.Send("in", "a", event{39, "close"})
		s.want("a 0-10: 1", "a 20-30: 21")
		// Also a window that had no record is closed.
		s.at("a", 2, 15, 36, 10_000)
		s.want("a 30-40: 35 36", "a 40-50: 45")
		equal(t, 2, len(s.Records("in-dlt")))
	})
}

func TestFailedCloseHoldsItsKeyAndIsAtLastADeadLetterThatCanBeReplayed(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(tenSeconds, adding, state.OnClose((*timed).Closed, listener.Retry(listener.Backoff{Attempts: 2, First: time.Minute, Max: time.Minute})))
		s.fail(only("a 0-10: 1"))
		s.at("a", 1, 11, 21)
		s.at("b", 1, 11)
		s.want("a 0-10: 1", "b 0-10: 1")
		s.Advance(time.Minute)
		s.want("a 0-10: 1", "a 10-20: 11")

		letters := s.Records("in-dlt")
		equal(t, 1, len(letters))
		equal(t, "w", string(letters[0].Header("headwater-state")))
		s.fail(nil)
		s.Send("in", letters[0].Key, letters[0].Value, header("headwater-state", "w"), header("headwater-for-group", "g"))
		s.want("a 0-10: 1")
	})
}

func TestFailedOrImplausibleRecordMovesNeitherItsWindowNorStreamTime(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(windows(state.Windowing{Size: 10 * time.Second, Grace: 10 * time.Second}), closing,
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if err := s.Add(ctx, e); err != nil || e.Text != "bad" {
					return err
				}
				return listener.Permanent(errDown)
			}))
		s.Send("in", "a", event{1000, "bad"})
		s.at("a", 1)
		s.Send("in", "a", event{2, "bad"})
		s.Send("in", "a", "not JSON")
		s.Send("in", "a", event{Second: 8e9})
		s.Send("in", "a", event{Second: secondOf(s.Now().Add(25 * time.Hour))})
		s.at("a", 3, 2000)
		s.want("a 0-10: 1 3")
		letters := s.Records("in-dlt")
		equal(t, 5, len(letters))
		equal(t, true, strings.Contains(letters[4].Failure().Message, "more than 24h0m0s ahead of the record's timestamp"))
		equal(t, "the event time 2254-08-09T02:13:20Z is not between the years 1700 and 2200", letters[3].Failure().Message)
	})
}

func TestEventTimeIsTheTimestampUnlessAPayloadTellsIt(t *testing.T) {
	addText := func(s *timed, ctx context.Context, text string) error { return s.Add(ctx, event{Text: text}) }
	stamped := func(s *timed, n int) {
		s.SendRecord(listener.Record{Topic: "in", Key: []byte("a"), Value: fmt.Append(nil, " ", n), Timestamp: second(n)})
	}
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(tenSeconds, closing, listener.OnEvery(addText))
		stamped(s, 4)
		stamped(s, 10)
		s.want("a 0-10: 4")
		s.Send("in", "a", " replayed", header("headwater-for-group", "g"), header("headwater-first-timestamp", fmt.Sprint(second(11).UnixMilli())))
		stamped(s, secondOf(s.Now().Add(25*time.Hour)))
		s.want()
		stamped(s, 20)
		s.want("a 10-20: 10 replayed")

		type tagged struct {
			Event *event `kafka:"payload"`
		}
		s = start(tenSeconds, closing, listener.Fallback(addText),
			listener.On("told", func(s *timed, ctx context.Context, in tagged) error {
				return s.Add(ctx, *cmp.Or(in.Event, &event{}))
			}))
		s.Send("in", "a", event{1, " 1"}, listener.Type("told"))
		stamped(s, 500)
		s.Send("in", "a", nil, listener.Type("told"))
		s.Send("in", "a", event{2, " 2"}, listener.Type("told"))
		s.Send("in", "a", event{10, ""}, listener.Type("told"))
		s.want("a 0-10: 1 2")
		equal(t, 2, len(s.Records("in-dlt")))
	})
}

func TestClosingWindowsCanFeedLongerOnesAcrossAGap(t *testing.T) {
	type total string
	var long state.Windows[total]
	s := &timed{service: &service{t: t}}
	s.App = listenertest.New(t, listener.For(
		func(p timedParts, w state.Windows[total]) *timed { long = w; return s.with(p) },
		listener.Group("g"), listener.Topics("in"), tenSeconds, adding,
		state.KeepWindows[total]("long", state.Windowing{Size: time.Minute, Grace: time.Second}),
		state.OnClose(func(_ *timed, ctx context.Context, w state.Window[string]) error {
			return long.Update(ctx, func(sum total) total { return sum + "," + total(w.Value) })
		}),
		state.OnClose(func(s *timed, ctx context.Context, w state.Window[total]) error { return s.note(ctx, string(w.Value)) }),
	))
	s.at("a", 1, 2, 55, 9999)
	s.want(", 1 2, 55")
}

func TestWindowsLeaveFiltersMiddlewareAndTypedLetterHandlersAsTheyWere(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		var seen sync.Map
		s := start(tenSeconds, closing, state.MaxAhead(100*24*time.Hour),
			listener.Retry(listener.Backoff{Attempts: 1}),
			listener.Filter(func(r listener.Record) bool {
				_, again := seen.LoadOrStore(string(r.Value), true)
				return r.Topic == "in-dlt" || !again && r.Header("headwater-state") == nil
			}),
			listener.OnEvery((*timed).Add, listener.Use(func(ctx context.Context, _ listener.Record, next func(context.Context) error) error {
				_ = next(ctx)
				return nil
			})),
			listener.OnDeadLetter(func(s *timed, ctx context.Context, e event) error { return s.note(ctx, "a letter with ", e) }))
		s.fail(only("a 0-10: 1"))
		s.Send("in", "a", "not JSON")
		s.at("a", 1, 11, 11, 12, secondOf(s.Now().Add(48*time.Hour)))
		s.want("a 0-10: 1", "a 10-20: 11 12")
		letters := s.Records("in-dlt")
		equal(t, 1, len(letters))
		s.fail(nil)
		s.Send("in", "a", letters[0].Value, header("headwater-state", "w"), header("headwater-for-group", "g"))
		s.want("a 0-10: 1")
	})
}
