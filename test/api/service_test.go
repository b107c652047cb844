// Package api_test uses the public API as a service's author would, with the app
// running inside the test.
package api_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestMain(m *testing.M) { harness.Main(m) }

func settings(k *harness.Kafka) fx.Option {
	env := k.Env()
	env["HTTP_ADDR"], env["LOG_LEVEL"], env["KAFKA_PARTITIONS"] = "off", "error", "1"
	return app.Env(env)
}

// start runs the app until stop, which requires a clean end, or the test's end.
func start(t *testing.T, k *harness.Kafka, modules ...fx.Option) (stop func()) {
	t.Helper()
	return run(t, append(modules, settings(k))...)
}

func run(t *testing.T, modules ...fx.Option) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	running.Go(func() {
		if err := app.RunContext(ctx, modules...); err != nil {
			t.Errorf("the app ended with: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// notebook is a service that keeps what its handlers were given.
type notebook struct {
	mu    sync.Mutex
	notes []any
}

func (n *notebook) self() *notebook { return n }

func (n *notebook) add(note any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.notes = append(n.notes, note)
}

func (n *notebook) all() []any {
	n.mu.Lock()
	defer n.mu.Unlock()
	return append([]any{}, n.notes...)
}

func note[P any](n *notebook, _ context.Context, p P) error {
	n.add(p)
	return nil
}

var quickly = listener.Retry(listener.Backoff{Attempts: 3, First: time.Millisecond})
