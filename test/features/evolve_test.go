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
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

type (
	orderV1 struct{ Total int }
	orderV2 struct{ Cents int }
	orderV3 struct {
		Cents    int
		Currency string
	}
)

// release notes its key's value, and stores the payload unless that is the zero value.
func release[T comparable](s *service, options ...listener.Option) fx.Option {
	type keeper struct{ state.Value[T] }
	return listener.For(func(v state.Value[T]) keeper { return keeper{v} }, append(options, listener.Group("g"), listener.Topics("in"), state.Keep[T]("order"),
		listener.OnEvery(func(k keeper, ctx context.Context, next T) error {
			stored, _ := k.Get(ctx)
			if err := s.note(ctx, fmt.Sprintf("%+v", stored)); err != nil || next == *new(T) {
				return err
			}
			return k.Set(ctx, next)
		}))...)
}

// inMemoryAndOnDisk gives the test a way to replace the release that is running.
func inMemoryAndOnDisk(t *testing.T, test func(t *testing.T, s *service, a *listenertest.App, where []listener.Option)) {
	t.Parallel()
	for name, where := range map[string][]listener.Option{"memory": nil, "disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			s := &service{t: t}
			a := listenertest.New(t, release[orderV1](s, where...))
			a.Send("in", "k", orderV1{30})
			s.take()
			a.Stop()
			test(t, s, a, where)
		})
	}
}

func TestARenamedFieldHoldsItsKeyUntilAReleaseCanReadIt(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, release[orderV1](s, disk.State()))
	a.Send("in", "k", orderV1{30})
	a.Stop()
	a.Start(release[orderV2](s, disk.State()))
	a.Send("in", "k", orderV2{})
	a.Advance(time.Hour)
	a.Stop()
	a.Start(release[orderV2](s, disk.State(), state.Upgrade("order", toV2)))
	s.want("{Total:0}", "{Cents:3000}")
}

func TestWindowsAndTimersWithARenamedFieldWaitForARelease(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, withTimeOf[orderV1](s))
	a.Send("in", "k", orderV1{30})
	a.Stop()
	a.Start(withTimeOf[orderV2](s))
	a.Advance(2 * time.Hour)
	s.want()
	a.Stop()
	a.Start(withTimeOf[orderV2](s, state.Upgrade("t", toV2), state.Upgrade("w", toV2)))
	s.want("timer {3000}", "window {3000}")
	equal(t, 0, len(a.Records("in-dlt")))
}

func TestAWindowOfAnotherSizeIsNotUpdated(t *testing.T) {
	type counter struct{ state.Windows[int] }
	sized := func(size time.Duration) fx.Option {
		return listener.For(func(w state.Windows[int]) counter { return counter{w} }, listener.Group("g"), listener.Topics("in"),
			state.KeepWindows[int]("w", state.Windowing{Size: size, Grace: 10 * time.Hour}),
			listener.OnEvery(func(c counter, ctx context.Context, _ string) error {
				return c.Update(ctx, func(n int) int { return n + 1 })
			}))
	}
	a := listenertest.New(t, sized(time.Minute))
	a.Advance(a.Now().Truncate(time.Hour).Add(time.Hour).Sub(a.Now()))
	a.Send("in", "k", "")
	a.Stop()
	a.Start(sized(time.Hour))
	a.Advance(30 * time.Minute)
	a.Send("in", "k", "")
	a.Stop()
	a.Start(sized(time.Minute))
	windows := listenertest.Windows[int](a, "w", "k")
	if len(windows) != 2 || windows[0].Value != 1 || windows[1].Value != 1 {
		t.Errorf("the windows are %+v", windows)
	}
}

// everyKind changes an entry of each kind of state for each record.
type everyKind[T any] struct {
	Value   state.Value[T]
	Map     state.Map[int, T]
	Windows state.Windows[T]
	Timers  state.Timers[T]
}

func changing[T any](change func(T) T, options ...listener.Option) fx.Option {
	return listener.For(func(v state.Value[T], m state.Map[int, T], w state.Windows[T], t state.Timers[T]) *everyKind[T] {
		return &everyKind[T]{v, m, w, t}
	}, append(options, listener.Group("g"), listener.Topics("in"),
		state.Keep[T]("value"), state.KeepMap[int, T]("map"), state.KeepTimers[T]("timers", state.WallClock),
		state.KeepWindows[T]("windows", state.Windowing{Size: 1000 * time.Hour}),
		state.OnTimer(func(*everyKind[T], context.Context, state.Timer[T]) error { return nil }),
		listener.OnEvery(func(k *everyKind[T], ctx context.Context, _ string) error {
			value, _ := k.Value.Get(ctx)
			timer, _ := k.Timers.Get(ctx, "id")
			var entry T
			for _, entry = range k.Map.All(ctx) {
			}
			return errors.Join(k.Value.Set(ctx, change(value)), k.Map.Put(ctx, 1, change(entry)), k.Windows.Update(ctx, change),
				k.Timers.Set(ctx, "id", listener.Now(ctx).Add(time.Hour), change(timer.Value)))
		}))...)
}

func TestAnAddedFieldSurvivesARollbackUnlessItsRemovalIsDeclared(t *testing.T) {
	t.Parallel()
	type (
		older struct {
			Count int
			Last  struct{ Cents int }
		}
		newer struct {
			Count int
			Last  orderV3
			Note  string
		}
	)
	count := func(old older) older { old.Count++; return old }
	for name, where := range map[string][]listener.Option{"memory": nil, "disk": {disk.State()}, "format": {state.Format("value", codec.JSON)}} {
		t.Run(name, func(t *testing.T) {
			latest := changing(func(newer) newer { return newer{1, orderV3{5, "EUR"}, "note"} }, where...)
			a := listenertest.New(t, latest)
			a.Send("in", "k", "")
			rollBackAndReturn := func(want newer, options ...listener.Option) {
				t.Helper()
				a.Stop()
				a.Start(changing(count, append(options, where...)...))
				a.Send("in", "k", "")
				a.Send("in", "k", "")
				a.Stop()
				a.Start(latest)
				value, _ := listenertest.Value[newer](a, "value", "k")
				equal(t, []newer{want, want, want, want}, []newer{value, listenertest.Map[int, newer](a, "map", "k")[1],
					listenertest.Windows[newer](a, "windows", "k")[0].Value, listenertest.Timers[newer](a, "timers", "k")[0].Value})
			}
			rollBackAndReturn(newer{3, orderV3{5, "EUR"}, "note"})
			var removals []listener.Option
			for _, name := range []string{"value", "map", "windows", "timers"} {
				removals = append(removals, state.Removed(name, "Last.Currency"))
			}
			rollBackAndReturn(newer{5, orderV3{Cents: 5}, "note"}, removals...)
		})
	}
}

func toV2(old orderV1) orderV2 { return orderV2{old.Total * 100} }

func toV3(old orderV2) orderV3 { return orderV3{old.Cents, "EUR"} }

func TestUpgradesReadEachEarlierTypeAndARollbackDeclaresTheWayBack(t *testing.T) {
	inMemoryAndOnDisk(t, func(t *testing.T, s *service, a *listenertest.App, where []listener.Option) {
		v2 := release[orderV2](s, append(where, state.Upgrade("order", toV2), state.Upgrade("order", func(newer orderV3) orderV2 { return orderV2{newer.Cents} }))...)
		a.Start(v2)
		a.Send("in", "v2", orderV2{5})
		a.Stop()
		a.Start(release[orderV3](s, append(where, state.Upgrade("order", toV3), state.Upgrade("order", func(old orderV1) orderV3 { return toV3(toV2(old)) }))...))
		a.Send("in", "k", orderV3{})
		a.Send("in", "v2", orderV3{7, "EUR"})
		stored, _ := listenertest.Value[orderV3](a, "order", "k")
		equal(t, orderV3{3000, "EUR"}, stored)
		a.Stop()
		a.Start(v2)
		a.Send("in", "v2", orderV2{})
		s.want("{Cents:0}", "{Cents:3000 Currency:EUR}", "{Cents:5 Currency:EUR}", "{Cents:7}")
	})
}

type alarmed[T any] struct {
	*service
	timers  state.Timers[T]
	windows state.Windows[T]
}

func withTimeOf[T any](s *service, options ...listener.Option) fx.Option {
	return listener.For(func(timers state.Timers[T], windows state.Windows[T]) alarmed[T] {
		return alarmed[T]{s, timers, windows}
	}, append(options,
		listener.Group("g"), listener.Topics("in"),
		state.KeepTimers[T]("t", state.WallClock), state.KeepWindows[T]("w", state.Windowing{Size: time.Hour, Idle: time.Hour}),
		listener.OnEvery(func(a alarmed[T], ctx context.Context, value T) error {
			return errors.Join(a.timers.Set(ctx, "id", listener.Now(ctx).Add(time.Minute), value), a.windows.Update(ctx, func(T) T { return value }))
		}),
		state.OnTimer(func(a alarmed[T], ctx context.Context, t state.Timer[T]) error { return a.note(ctx, "timer ", t.Value) }),
		state.OnClose(func(a alarmed[T], ctx context.Context, w state.Window[T]) error {
			return a.note(ctx, "window ", w.Value)
		}),
	)...)
}

func TestWindowsAndTimersAreUpgradedToo(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, withTimeOf[orderV1](s))
	a.Send("in", "k", orderV1{30})
	a.Stop()
	a.Start(withTimeOf[orderV2](s, state.Upgrade("t", toV2), state.Upgrade("w", toV2)))
	equal(t, orderV2{3000}, listenertest.Timers[orderV2](a, "t", "k")[0].Value)
	equal(t, orderV2{3000}, listenertest.Windows[orderV2](a, "w", "k")[0].Value)
	a.Advance(2 * time.Hour)
	s.want("timer {3000}", "window {3000}")
}

func TestStateInAnotherFormatStillReadsItsJSON(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(release[int32](s))
		a.Send("in", "k", 7)
		a.Stop()
		a.Start(release[int32](s, state.Format("order", codec.BigEndian)))
		a.Send("in", "k", 258)
		a.Stop()
		a.Start()
		a.Send("in", "k", 0)
		s.want("0", "7", "258")
		entries := slices.DeleteFunc(a.Records("g-changelog"), func(r listener.Record) bool { return strings.HasPrefix(string(r.Key), "1/@") })
		equal(t, []string{"7", "\x01\x00\x00\x01\x02"}, values(entries))
	})
}

func TestStateCanBeAProtobufMessage(t *testing.T) {
	type message = *wrapperspb.StringValue
	type keeper struct{ state.Value[message] }
	a := listenertest.New(t, listener.For(func(v state.Value[message]) keeper { return keeper{v} },
		listener.Group("g"), listener.Topics("in"), state.Keep[message]("text"), state.Format("text", protobuf.Format()),
		listener.OnEvery(func(k keeper, ctx context.Context, more string) error {
			stored, _ := k.Get(ctx)
			return k.Set(ctx, wrapperspb.String(stored.GetValue()+more))
		})))
	a.Send("in", "k", "a")
	a.Send("in", "k", "b")
	stored, _ := listenertest.Value[message](a, "text", "k")
	equal(t, "ab", stored.GetValue())
}
