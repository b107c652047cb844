package listenertest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/memory"
)

// patience bounds each wait for the app or the broker. Only a failing test waits this long.
const patience = time.Minute

// App is an app under test. Its methods fail the test rather than return an error, so
// they belong on the test's goroutine. Topics are named as the app declares them,
// with variables filled in and no prefix.
type App struct {
	t        testing.TB
	clock    *clock.Fake
	cluster  cluster
	modules  []fx.Option
	stateDir string
	// waiting counts those who wait for the app to start, settle or stop.
	waiting atomic.Int32

	// The rest is of the latest run.
	env       *topology.Environment
	listeners []*plan.Listener
	tables    []*plan.Table
	engines   []topology.Engine
	// running ends with the run, unless stop has ended that. stop is nil afterwards.
	running context.Context
	stop    func() error
}

// cluster is the broker, or what stands in for it. It outlasts the app's runs.
type cluster interface {
	prepare(*topology.Rig)
	write(ctx context.Context, topic string, r record.Record) error
	read(ctx context.Context, topic string) ([]record.Record, error)
}

type onBroker struct{ fx.Option }

// OnBroker, as an argument of [New], runs the app on an embedded broker of its own.
func OnBroker() fx.Option { return onBroker{fx.Options()} }

// New starts an app from what app.Run would take, and stops it with the test. Add
// fx.Replace or fx.Decorate for fakes, fx.Populate to get at a dependency, and
// app.Env for settings. Warnings and errors go to the test's log.
//
// State on disk is kept in a temporary directory of the test.
func New(t testing.TB, modules ...fx.Option) *App {
	t.Helper()
	a := &App{t: t, clock: clock.NewFake(time.Now().Truncate(time.Second)), stateDir: t.TempDir()}
	if slices.ContainsFunc(modules, func(o fx.Option) bool { _, is := o.(onBroker); return is }) {
		a.cluster = startEmbedded(a)
	} else {
		a.cluster = &inMemory{app: a, seed: seedOf(t, modules), clusters: map[string]*memory.Cluster{}}
	}
	t.Cleanup(a.Stop)
	a.Start(modules...)
	return a
}

// Stop shuts the app down as SIGTERM would. Its topics, commits and state stay. Until
// [App.Start], records that are sent wait, and time passes with no timer firing.
func (a *App) Stop() {
	a.t.Helper()
	if stop := a.stop; stop != nil {
		a.waiting.Add(1)
		if err := stop(); err != nil {
			a.t.Errorf("listenertest: the app ended with: %v", err)
		}
		a.running, a.stop, a.engines = context.Background(), nil, nil
		a.waiting.Add(-1)
	}
}

// Start runs the app anew after [App.Stop], and returns when it has caught up. Modules, if any,
// replace those it had, as a new release would.
func (a *App) Start(modules ...fx.Option) {
	a.t.Helper()
	if a.stop != nil {
		a.must(errors.New("the app is running; call Stop first"))
	} else if len(modules) > 0 {
		a.modules = modules
	}
	a.waiting.Add(1)
	defer a.waiting.Add(-1)
	rig := &topology.Rig{
		Env: map[string]string{
			"HEADWATER_DEVELOPMENT": "true", "HTTP_ADDR": "off", "KAFKA_PREFIX": "", "STATE_DIR": a.stateDir,
			// A developer's own settings must not lead a test to a real database.
			"DATABASE_URL": "sqlite:" + filepath.Join(a.stateDir, "test.db"), "DATABASE_URL_FILE": "",
		},
		Log:   zaptest.NewLogger(a.t, zaptest.Level(zap.WarnLevel), zaptest.WrapOptions(zap.WrapCore(a.withHints))),
		Clock: a.clock,
	}
	a.cluster.prepare(rig)
	type parts struct {
		fx.In

		Env       *topology.Environment
		Listeners []*plan.Listener `group:"headwater.listeners"`
		Tables    []*plan.Table    `group:"headwater.tables"`
	}
	started := make(chan struct{})
	a.run(fx.Options(a.modules...), fx.Supply(rig),
		fx.Invoke(func(p parts) { a.env, a.listeners, a.tables = p.Env, p.Listeners, p.Tables }),
		app.Job(func(ctx context.Context) error {
			close(started)
			<-ctx.Done()
			return nil
		}),
	)
	select {
	case <-started:
	case <-a.running.Done():
		a.t.Fatal("listenertest: the app did not start")
	}
	a.engines = rig.Engines
	a.settle()
}

func (a *App) run(modules ...fx.Option) {
	ctx, stop := context.WithCancel(context.Background())
	running, ended := context.WithCancel(context.Background())
	var err error
	go func() {
		defer ended()
		err = app.RunContext(ctx, modules...)
	}()
	a.running, a.stop = running, func() error {
		stop()
		<-running.Done()
		return err
	}
}

// Now is the time by the app's clock, which starts at about the real time.
func (a *App) Now() time.Time { return a.clock.Now() }

// Advance moves the app's clock, and returns when all that came due has happened.
func (a *App) Advance(d time.Duration) {
	a.t.Helper()
	a.settle()
	a.waiting.Add(1)
	defer a.waiting.Add(-1)
	a.clock.Advance(d, a.settle)
	// Watermarks follow the clock with no timer.
	a.settle()
}

func (a *App) settle() {
	a.t.Helper()
	a.must(a.settleEngines(a.running, a.engines))
}

// settleEngines goes on until a round finds no progress: one listener may write to another that
// was asked before it.
func (a *App) settleEngines(ctx context.Context, engines []topology.Engine) error {
	a.waiting.Add(1)
	defer a.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for last := uint64(math.MaxUint64); ; {
		var progress uint64
		for _, e := range engines {
			own, err := e.Settle(ctx)
			if progress += own; err != nil {
				return fmt.Errorf("the listeners were still at work: %w", err)
			}
		}
		if progress == last {
			return nil
		}
		last = progress
	}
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
