package engine_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const shutdownTimeout = 8 * time.Second

// The race detector would add a second to every exit.
var shortShutdown = env{"SHUTDOWN_TIMEOUT": shutdownTimeout.String(), "GORACE": "atexit_sleep_ms=0"}

func terminateInTime(t *testing.T, r *harness.Replica) (code int) {
	t.Helper()
	start := time.Now()
	code = r.Terminate()
	if took := time.Since(start); took > shutdownTimeout {
		t.Errorf("the exit took %v, more than SHUTDOWN_TIMEOUT", took)
	}
	return code
}

func TestSIGTERMTurnsUnreadyAndStaysInTheGroupUntilHandlersFinish(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		r := s.start()
		s.send(s.record("a", probe.Command{WaitFor: "go"}), s.record("a", probe.Command{}))
		s.waitFor(probe.Began, 1)
		r.Signal(syscall.SIGTERM)
		harness.Eventually(t, "/readyz to fail", func() bool { status, _ := r.Get("/readyz"); return status == 503 })
		if status, _ := r.Get("/livez"); status != 200 {
			t.Errorf("/livez is %d while draining", status)
		}
		if n := len(s.Members(probe.Group)); n != 1 {
			t.Errorf("%d members while a handler runs, want 1", n)
		}
		s.openGate("go")
		if code := r.Wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		if commit, began := s.Commits(probe.Group, probe.In)[0].At, len(s.journal(probe.Began)); commit != 1 || began != 1 {
			t.Errorf("commit %d after %d calls; want the running record finished and no other started", commit, began)
		}
		if n := len(s.Members(probe.Group)); n != 0 {
			t.Errorf("%d members after the exit", n)
		}
	})
}

func TestSIGTERMExitsInTimeWithHandlersHungAndTheirRecordsGoToTheNextOwner(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		r := s.start(shortShutdown)
		s.send(s.record("deaf", probe.Command{WaitFor: "go", Deaf: true}), s.record("polite", probe.Command{WaitFor: "go"}))
		s.send(s.records(50, 5)...)
		s.waitFor(probe.Ended, 50)
		if code := terminateInTime(t, r); code != 1 || !strings.Contains(r.Output(), "handlers still running") {
			t.Errorf("exit code %d, want 1 with the cause", code)
		}
		s.waitFor(probe.Cancelled, 1)

		s.openGate("go")
		s.start()
		s.waitCaughtUp()
		if n := len(s.Read(probe.In + "-dlt")); n != 0 {
			t.Errorf("%d cancelled records were dead-lettered", n)
		}
		s.wantEachCallOnce()
		s.wantExactOutput()
	})
}

func TestSIGTERMExitsInTimeWithTheBrokerDown(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1, harness.Private())
		r := s.start(shortShutdown, env{"KAFKA_SESSION_TIMEOUT": "45s", "KAFKA_TRANSACTION_TIMEOUT": "60s"})
		s.send(s.record("a", probe.Command{WaitFor: "go"}))
		s.waitFor(probe.Began, 1)
		s.KillBroker()
		s.openGate("go")
		s.waitFor(probe.Ended, 1)
		if code := terminateInTime(t, r); code != 1 || !strings.Contains(r.Output(), "could not be committed") {
			t.Errorf("exit code %d, want 1 with the cause", code)
		}

		// One that never saw a broker is alive, not ready, and has nothing to lose.
		r = s.launch(shortShutdown)
		r.WaitOutput("waiting for Kafka")
		live, _ := r.Get("/livez")
		if ready, _ := r.Get("/readyz"); live != 200 || ready != 503 {
			t.Errorf("/livez is %d and /readyz %d", live, ready)
		}
		if code := terminateInTime(t, r); code != 0 {
			t.Errorf("exit code %d", code)
		}
	})
}
