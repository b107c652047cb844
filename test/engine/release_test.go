package engine_test

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestStateWindowsAndTimersOnDiskPassBetweenTheReleaseAndThisBuild(t *testing.T) {
	if harness.Franz {
		t.Skip("runs with the tests of the default build, because the release needs cgo")
	}
	t.Parallel()
	s := newScene(t, probe.OnDisk, 3)
	for i, commit := range []string{"bfdb92a", "", "515cd6d", ""} {
		s.commit = commit
		r := s.start()
		s.send(s.records(450, 9)...)
		// The last records' timers are left for the next build.
		s.WaitCaughtUp(probe.Group, probe.In)
		if cold := r.Metric("headwater_state_directories_opened_total", "start=cold"); i > 0 && cold > 0 {
			t.Errorf("run %d rebuilt %v directories", i, cold)
		}
		r.Stop()
	}
	s.start()
	s.waitCaughtUp()
	s.wantGuarantee()
}
