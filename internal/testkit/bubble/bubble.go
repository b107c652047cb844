// Package bubble runs a test in the fake time of testing/synctest.
//
// It may import only the standard library.
package bubble

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
)

var (
	mu sync.Mutex
	// running counts the tests in bubbles, before the first of which the process had that many procs.
	running, procs int
)

// Test is [synctest.Test] on one thread. In Go 1.26 all timers of a bubble share one context of the race detector, which
// crashes when two threads fire timers at once (https://go.dev/issue/78156). It finds races on one thread too.
func Test(t *testing.T, test func(*testing.T)) {
	t.Helper()
	mu.Lock()
	if running++; running == 1 {
		procs = runtime.GOMAXPROCS(1)
	}
	mu.Unlock()
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		if running--; running == 0 {
			runtime.GOMAXPROCS(procs)
		}
	}()
	synctest.Test(t, test)
}
