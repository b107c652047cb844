package engine

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater/headwater/internal/topology"
)

func TestLivenessFailsOnceALoopMissesItsPromise(t *testing.T) {
	for want, pulseOf := range map[string]func(*Engine) *pulse{
		"poll loop is stuck": func(e *Engine) *pulse { return &e.pollPulse },
		"committer is stuck": func(e *Engine) *pulse { return &e.commitPulse },
	} {
		synctest.Test(t, func(t *testing.T) {
			e := &Engine{listener: &topology.Listener{Group: "g"}}
			pulseOf(e).expect(time.Minute)
			time.Sleep(59 * time.Second)
			if err := e.Live(); err != nil {
				t.Errorf("too early: %v", err)
			}
			time.Sleep(2 * time.Second)
			if err := e.Live(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			pulseOf(e).excuse()
			time.Sleep(time.Hour)
			if err := e.Live(); err != nil {
				t.Errorf("while waiting for a broker: %v", err)
			}
		})
	}
}
