package spring

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func settings(k *harness.Kafka) fx.Option {
	env := k.Env()
	env["HTTP_ADDR"], env["LOG_LEVEL"], env["KAFKA_PARTITIONS"] = "off", "error", "1"
	return app.Env(env)
}

// startHeadwater runs an app until stop, which requires a clean end, or the test's end.
func startHeadwater(t *testing.T, k *harness.Kafka, modules ...fx.Option) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	started := make(chan struct{})
	signal := sync.OnceFunc(func() { close(started) })
	running.Go(func() {
		defer signal()
		job := app.Job(func(ctx context.Context) error { signal(); <-ctx.Done(); return nil })
		if err := app.RunContext(ctx, append(modules, settings(k), job)...); err != nil {
			t.Errorf("the app ended with: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	if <-started; t.Failed() {
		t.FailNow()
	}
	return stop
}

// notebook is a service that notes what it receives, as a Scenario does.
type notebook struct {
	mu    sync.Mutex
	lines []string
}

func (n *notebook) self() *notebook { return n }

func (n *notebook) note(parts ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, strings.TrimSuffix(fmt.Sprintln(parts...), "\n"))
}

func (n *notebook) notes() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.lines)
}

// expect waits for as many notes as it wants, and compares them in any order.
func expect(t *testing.T, side interface{ notes() []string }, want ...string) {
	t.Helper()
	defer func() {
		t.Helper()
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(side.notes()))); diff != "" {
			t.Errorf("the notes of %T (-want +got), with Spring's log in %s:\n%s", side, jvmLog, diff)
		}
	}()
	harness.Eventually(t, "the notes", func() bool { return len(side.notes()) >= len(want) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
