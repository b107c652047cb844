package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/headwater/headwater/internal/devkit/child"
)

// Process is a program started by a test, and killed with it at the latest.
// A data race in it fails the test, and a failed test shows its output.
type Process struct {
	t       testing.TB
	name    string
	child   *child.Process
	logFile string
}

// Start runs a program with env added to the test's own environment, less any
// of Headwater's settings that the developer's shell has.
func Start(t testing.TB, program string, env map[string]string, args ...string) *Process {
	t.Helper()
	p := &Process{
		t:       t,
		name:    strings.Join(append([]string{filepath.Base(program)}, args...), " "),
		logFile: filepath.Join(t.TempDir(), "output"),
	}
	log, err := os.Create(p.logFile)
	must(t, "create a log file", err)
	defer func() { _ = log.Close() }() // the child has its own descriptor

	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), "GORACE=atexit_sleep_ms=0")
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	p.child, err = child.Start(cmd)
	must(t, "start "+p.name, err)
	t.Cleanup(p.cleanUp)
	return p
}

func isSetting(variable string) bool {
	return slices.ContainsFunc([]string{"KAFKA_", "DATABASE_", "HEADWATER_DEVELOPMENT=", "HTTP_ADDR=", "LOG_LEVEL=", "SHUTDOWN_TIMEOUT="},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

func (p *Process) cleanUp() {
	const shownBytes = 16 << 10
	p.Kill()
	output := p.Output()
	if at := strings.Index(output, "DATA RACE"); at >= 0 {
		p.t.Errorf("%s (pid %d) has a %s", p.name, p.Pid(), output[at:min(len(output), at+shownBytes)])
	} else if p.t.Failed() {
		p.t.Logf("the output of %s (pid %d) ends:\n%s", p.name, p.Pid(), output[max(0, len(output)-shownBytes):])
	}
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.child.Pid() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool { return p.child.Exited() }

// Output returns what it has written so far to stdout and stderr.
func (p *Process) Output() string {
	p.t.Helper()
	output, err := os.ReadFile(p.logFile)
	must(p.t, "read the output of "+p.name, err)
	return string(output)
}

// WaitOutput waits until the output contains text.
func (p *Process) WaitOutput(text string) {
	p.t.Helper()
	p.whileRunning("print "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// whileRunning waits for cond, but not beyond the process's end.
func (p *Process) whileRunning(what string, cond func() bool) {
	p.t.Helper()
	Eventually(p.t, p.name+" to "+what, func() bool {
		p.t.Helper()
		exited, holds := p.Exited(), cond()
		if exited && !holds {
			p.t.Fatalf("%s exited with code %d and did not %s", p.name, p.Wait(), what)
		}
		return holds
	})
}

// Signal sends a signal, and fails the test if the process has ended.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	must(p.t, "signal "+p.name, p.child.Signal(sig))
}

// Wait waits for the end and returns the exit code: -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	code, err := p.child.Wait(ctx)
	must(p.t, "wait for "+p.name, err)
	return code
}

// Terminate sends SIGTERM and returns the exit code.
func (p *Process) Terminate() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Stop sends SIGTERM and fails the test unless the exit code is 0.
func (p *Process) Stop() {
	p.t.Helper()
	if code := p.Terminate(); code != 0 {
		p.t.Fatalf("%s exited with code %d after SIGTERM", p.name, code)
	}
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() { p.child.Kill() }
