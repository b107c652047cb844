package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/testkit/bubble"
	"github.com/headwater/headwater/internal/wait"
)

func TestLivenessFailsOnceALoopMissesItsPromise(t *testing.T) {
	for want, watchdogOf := range map[string]func(*Engine) *wait.Watchdog{
		"poll loop is stuck": func(e *Engine) *wait.Watchdog { return &e.polling[0] },
		"committer is stuck": func(e *Engine) *wait.Watchdog { return &e.committing },
	} {
		bubble.Test(t, func(t *testing.T) {
			e := &Engine{listener: &plan.Listener{Group: "g"}, polling: make([]wait.Watchdog, 1)}
			watchdogOf(e).Expect(time.Minute)
			time.Sleep(59 * time.Second)
			if err := e.Live(); err != nil {
				t.Errorf("too early: %v", err)
			}
			time.Sleep(2 * time.Second)
			if err := e.Live(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			watchdogOf(e).Excuse()
			time.Sleep(time.Hour)
			if err := e.Live(); err != nil {
				t.Errorf("while waiting for a broker: %v", err)
			}
		})
	}
}
