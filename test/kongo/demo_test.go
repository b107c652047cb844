package kongo

import (
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// startDemo uses a rate that the race detector can keep up with.
func startDemo(t *testing.T) *harness.Process {
	t.Helper()
	env := map[string]string{}
	if harness.Apache() {
		env["KAFKA_BROKERS"] = harness.NewKafka(t).Brokers
	}
	return harness.Start(t, program(t), env, "demo", "--rate=600")
}

func TestTheDemoEndsExact(t *testing.T) {
	t.Parallel()
	demo := startDemo(t)
	demo.WaitOutput("[5/7]")
	var started []string
	harness.Eventually(t, "three new replicas beside the simulator", func() bool {
		started = children(t, demo)
		return len(started) == 4
	})
	if code := demo.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}

	for _, want := range []string{`violations expected +[1-9]`, `missing +0\n`, `duplicated +0\n`, `EXACT`, `! \S+ at (truck|warehouse)-`} {
		if !regexp.MustCompile(want).MatchString(demo.Output()) {
			t.Errorf("the output has no %q", want)
		}
	}
	if strings.Contains(demo.Output(), "\x1b") {
		t.Error("the output has terminal escapes, though it goes to a file")
	}
	if left := stillRunning(t, started); len(left) > 0 {
		t.Errorf("processes %v outlived the demo", left)
	}
}

func TestCtrlCLeavesNoProcessOfTheDemo(t *testing.T) {
	t.Parallel()
	demo, started := demoWithChildren(t)
	demo.Signal(syscall.SIGINT)
	if code := demo.Wait(); code != 1 || !strings.Contains(demo.Output(), "stopped early") {
		t.Errorf("exit code %d, want 1 and a word that it stopped early", code)
	}
	if left := stillRunning(t, started); len(left) > 0 {
		t.Errorf("processes %v outlived the demo", left)
	}
}

func TestSIGKILLLeavesNoProcessOfTheDemo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends a process along with its parent")
	}
	t.Parallel()
	demo, started := demoWithChildren(t)
	demo.Kill()
	harness.Eventually(t, "the demo's processes to end", func() bool { return len(stillRunning(t, started)) == 0 })
}

func demoWithChildren(t *testing.T) (demo *harness.Process, pids []string) {
	t.Helper()
	demo = startDemo(t)
	demo.WaitOutput("replica owning each partition")
	if pids = children(t, demo); len(pids) < 2 {
		t.Fatalf("the demo's processes are %v, want a replica and the simulator", pids)
	}
	return demo, pids
}

func children(t *testing.T, of *harness.Process) (pids []string) {
	t.Helper()
	for pid, parent := range parents(t) {
		if parent == strconv.Itoa(of.Pid()) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func stillRunning(t *testing.T, pids []string) (running []string) {
	t.Helper()
	all := parents(t)
	for _, pid := range pids {
		if all[pid] != "" {
			running = append(running, pid)
		}
	}
	return running
}

// parents maps each live process to its parent. Zombies have ended: in a
// container there may be nothing that reaps them.
func parents(t *testing.T) map[string]string {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	if err != nil {
		t.Fatalf("ps: %v", err)
	}
	byPid := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) == 3 && !strings.HasPrefix(f[2], "Z") {
			byPid[f[0]] = f[1]
		}
	}
	return byPid
}
