package features_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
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

func TestARenamedFieldIsNeverDroppedWithoutAWord(t *testing.T) {
	inMemoryAndOnDisk(t, func(t *testing.T, s *service, a *listenertest.App, where []listener.Option) {
		core, logs := observer.New(zap.WarnLevel)
		a.Start(release[orderV2](s, where...), fx.Decorate(func(*zap.Logger) *zap.Logger { return zap.New(core) }))
		a.Send("in", "k", orderV2{})
		s.want("{Cents:0}")
		warnings := logs.FilterMessageSnippet("a field that its Go type lacks").All()
		equal(t, 1, len(warnings))
		equal(t, `json: unknown field "Total"`, fmt.Sprint(warnings[0].ContextMap()["error"]))
	})
}

func TestStrictStateHoldsAKeyUntilAReleaseCanReadIt(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, release[orderV1](s, disk.State()))
	a.Send("in", "k", orderV1{30})
	a.Stop()
	a.Start(release[orderV2](s, disk.State(), state.Strict()))
	a.Send("in", "k", orderV2{})
	a.Advance(time.Minute)
	a.Stop()
	a.Start(release[orderV2](s, disk.State(), state.Strict(), state.Upgrade("order", toV2)))
	s.want("{Total:0}", "{Cents:3000}")
}

func toV2(old orderV1) orderV2 { return orderV2{old.Total * 100} }

func toV3(old orderV2) orderV3 { return orderV3{old.Cents, "EUR"} }

func TestUpgradesReadEachEarlierTypeAndARollbackDeclaresTheWayBack(t *testing.T) {
	inMemoryAndOnDisk(t, func(t *testing.T, s *service, a *listenertest.App, where []listener.Option) {
		where = append(where, state.Strict())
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
		equal(t, []string{"7", "\x01\x00\x00\x01\x02"}, values(a.Records("g-changelog")))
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
