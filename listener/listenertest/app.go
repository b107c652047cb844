package listenertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// App is a running app. Its methods fail the test rather than return an error, so
// they belong on the test's goroutine. Topics are named as the app declares them,
// with variables filled in and no prefix.
type App struct {
	t         testing.TB
	clock     *clock.Fake
	kafka     kafka
	env       *topology.Environment
	listeners []*topology.Listener
	// running ends with the app.
	running context.Context
}

// kafka is the broker, or what stands in for it.
type kafka interface {
	// run lasts as long as the app. It calls started once records can be sent.
	run(ctx context.Context, a *App, started func()) error
	write(ctx context.Context, topic string, r record.Record) error
	read(ctx context.Context, topic string) ([]*record.Record, error)
	settle(ctx context.Context) error
}

type onBroker struct{ fx.Option }

// OnBroker, as an argument of [New], runs the app on an embedded broker of its own.
func OnBroker() fx.Option { return onBroker{fx.Options()} }

// New starts an app from what app.Run would take, and stops it with the test. Add
// fx.Replace or fx.Decorate for fakes, fx.Populate to get at a dependency, and
// app.Env for settings. Warnings and errors go to the test's log.
func New(t testing.TB, modules ...fx.Option) *App {
	t.Helper()
	a := &App{t: t, clock: clock.NewFake(time.Now().Truncate(time.Second))}
	rig := &topology.Rig{
		Env:   map[string]string{"HTTP_ADDR": "off", "KAFKA_PREFIX": ""},
		Log:   zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)),
		Clock: a.clock,
	}
	if slices.ContainsFunc(modules, func(o fx.Option) bool { _, is := o.(onBroker); return is }) {
		a.kafka = startEmbedded(t, rig)
	} else {
		a.kafka = newMemory(rig)
	}
	type parts struct {
		fx.In

		Env       *topology.Environment
		Listeners []*topology.Listener `group:"headwater.listeners"`
	}
	started := make(chan struct{})
	a.start(fx.Options(modules...), fx.Supply(rig),
		fx.Invoke(func(p parts) { a.env, a.listeners = p.Env, p.Listeners }),
		app.Job(func(ctx context.Context) error { return a.kafka.run(ctx, a, func() { close(started) }) }),
	)
	select {
	case <-started:
	case <-a.running.Done():
		t.Fatal("listenertest: the app did not start")
	}
	a.settle()
	return a
}

func (a *App) start(modules ...fx.Option) {
	ctx, stop := context.WithCancel(context.Background())
	var ended context.CancelFunc
	a.running, ended = context.WithCancel(context.Background())
	var err error
	go func() {
		defer ended()
		err = app.RunContext(ctx, modules...)
	}()
	a.t.Cleanup(func() {
		stop()
		if <-a.running.Done(); err != nil {
			a.t.Errorf("listenertest: the app ended with: %v", err)
		}
	})
}

// Now is the time by the app's clock, which starts at about the real time.
func (a *App) Now() time.Time { return a.clock.Now() }

// Advance moves the app's clock, and returns when all that came due has happened.
func (a *App) Advance(d time.Duration) {
	a.t.Helper()
	a.settle()
	a.clock.Advance(d, a.settle)
}

func (a *App) settle() {
	a.t.Helper()
	a.must(a.kafka.settle(a.running))
}

func (a *App) must(err error) {
	if a.running.Err() != nil {
		a.t.Helper()
		a.t.Fatal("listenertest: the app has stopped")
	} else if err != nil {
		a.t.Helper()
		a.t.Fatalf("listenertest: %v", err)
	}
}
