package api_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// Not parallel, so that no other test's goroutines are about.
func TestNoGoroutineOutlivesTheApp(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("a run with state, retries, a dead letter, a producer and HTTP", func(t *testing.T) {
		k := harness.NewKafka(t)
		k.CreateTopic("in", 2)
		k.Produce("in", command("a", "fill", "A"), command("a", "unknown", "-"), command("b", "stick", "-"), command("a", "report", "-"))
		env := k.Env()
		env["HTTP_ADDR"], env["LOG_LEVEL"] = "127.0.0.1:0", "error"
		err := app.RunContext(t.Context(), app.Env(env),
			listener.For(newShelf, append(shelves(), listener.Retry(listener.Backoff{First: time.Hour}),
				listener.On("stick", func(*shelf, context.Context, string) error { return errors.New("stuck") }))...),
			listener.Produces[order]("orders"),
			app.Job(func(ctx context.Context, orders listener.Producer[order]) error {
				err := orders.Send(ctx, "k", order{1})
				k.ReadAtLeast("out", 1)
				return err
			}))
		if err != nil {
			t.Fatal(err)
		}
	})
	goleak.VerifyNone(t, before)
}

func TestDependenciesStartBeforeHandlersAndStopAfterThem(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("k", "x"))
	var n notebook
	running := make(chan struct{})
	stop := start(t, k, listener.Produces[string]("farewells"), listener.For(
		func(lifecycle fx.Lifecycle, farewells listener.Producer[string]) *notebook {
			lifecycle.Append(fx.StartStopHook(func() { n.add("start") }, func(ctx context.Context) error {
				n.add("stop")
				return farewells.Send(ctx, "", "bye")
			}))
			return &n
		},
		listener.Group("api_test"),
		listener.Topics("in"),
		listener.OnEvery(func(n *notebook, ctx context.Context, _ string) error {
			close(running)
			time.Sleep(300 * time.Millisecond) // The handler's work, which the shutdown must wait for.
			n.add("handled")
			return ctx.Err()
		})))
	<-running
	stop()
	if diff := cmp.Diff([]any{"start", "handled", "stop"}, n.all()); diff != "" {
		t.Error(diff)
	}
	wantValues(t, k.Read("farewells"), "bye")
}

func TestStopHookThatHangsIsAbandonedAtTheShutdownTimeout(t *testing.T) {
	t.Parallel()
	err := app.RunContext(t.Context(), settings(harness.NewKafka(t)), app.Env(map[string]string{"SHUTDOWN_TIMEOUT": "1s"}),
		fx.Invoke(func(l fx.Lifecycle) { l.Append(fx.StopHook(func() { <-t.Context().Done() })) }),
		app.Job(func(context.Context) error { return nil }))
	if err == nil || !strings.Contains(err.Error(), "SHUTDOWN_TIMEOUT (1s)") {
		t.Errorf("got %v", err)
	}
}

func TestStartUpNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	plain := listener.For(new(notebook).self, listener.Group("api_test"), listener.Topics("in"), listener.OnEvery(note[string]))
	for want, modules := range map[string][]fx.Option{
		"do not exist, and KAFKA_CREATE_TOPICS is false": {plain, app.Env(map[string]string{"KAFKA_CREATE_TOPICS": "False"})},
		"creating topic":                      {plain, app.Env(map[string]string{"KAFKA_REPLICATION_FACTOR": "7"})},
		"two listeners are in group api_test": {plain, plain},
		"missing type: *api_test.order":       {listener.For(func(*order) *notebook { return nil }, listener.Group("api_test"), listener.Topics("in"), listener.OnEvery(note[string]))},
		"the job failed":                      {app.Job(func(context.Context) error { return errors.New("the job failed") })},
		"exit code 3": {app.Job(func(ctx context.Context, s fx.Shutdowner) error {
			_ = s.Shutdown(fx.ExitCode(3))
			<-ctx.Done()
			return nil
		})},
	} {
		t.Run(want, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			if err := app.RunContext(ctx, append(modules, settings(harness.NewKafka(t)))...); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAStopDuringStartUpStopsWhatHasStarted(t *testing.T) {
	t.Parallel()
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		stopped := false
		err := app.RunContext(ctx, app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "error"}), fx.Invoke(func(l fx.Lifecycle) {
			l.Append(fx.StopHook(func() { stopped = true }))
			l.Append(fx.StartHook(func(ctx context.Context) error {
				cancel()
				<-ctx.Done()
				return ctx.Err()
			}))
		}))
		if err != nil || !stopped {
			t.Fatalf("stopped: %t, error: %v", stopped, err)
		}
	}
}
