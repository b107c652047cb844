package engine

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater/headwater/internal/plan"
)

func TestLivenessFailsOnceALoopMissesItsPromise(t *testing.T) {
	for want, watchdogOf := range map[string]func(*Engine) *watchdog{
		"poll loop is stuck": func(e *Engine) *watchdog { return &e.polling[0] },
		"committer is stuck": func(e *Engine) *watchdog { return &e.committing },
	} {
		synctest.Test(t, func(t *testing.T) {
			e := &Engine{listener: &plan.Listener{Group: "g"}, polling: make([]watchdog, 1)}
			watchdogOf(e).expect(time.Minute)
			time.Sleep(59 * time.Second)
			if err := e.Live(); err != nil {
				t.Errorf("too early: %v", err)
			}
			time.Sleep(2 * time.Second)
			if err := e.Live(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			watchdogOf(e).excuse()
			time.Sleep(time.Hour)
			if err := e.Live(); err != nil {
				t.Errorf("while waiting for a broker: %v", err)
			}
		})
	}
}
