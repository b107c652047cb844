package harness

import (
	"context"
	"errors"
	"testing"
	"time"
)

const (
	// Patience bounds every wait. Only a failing test waits this long.
	Patience = 90 * time.Second

	pollInterval = 50 * time.Millisecond
)

// Eventually waits until cond holds, and fails the test naming what it waited for.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	retry(t, what, func(context.Context) error {
		if !cond() {
			return errors.New("it did not happen")
		}
		return nil
	})
}

// retry calls try until it succeeds, and fails the test with its last error.
func retry(t testing.TB, what string, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := patient()
	defer cancel()
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	var last error
	for {
		err := try(ctx)
		if err == nil {
			return
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			t.Fatalf("waited %s for %s: %v", Patience, what, last)
		case <-tick.C:
		}
	}
}

// patient does not derive from the test's context, so that cleanups can wait too.
func patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

func must(t testing.TB, what string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}
