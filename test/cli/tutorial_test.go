package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// The tutorial's blocks are run in order. One of sh is typed, one of diff is
// applied, and one of text is the output of the sh before it, with ... for anything.
var block = regexp.MustCompile("(?s)```(sh|diff|text)\n(.*?)```")

func TestTutorialWorksAsWritten(t *testing.T) {
	needsNoCluster(t)
	page, err := os.ReadFile(root + "/docs/tutorial.md")
	check(t, err)
	address := harness.FreeAddr(t)
	s := workshop(t).with("KAFKA_BROKERS", address)

	var dev *harness.Process
	// output is that of the last command; again, if set, gets it afresh.
	var output string
	var again func() string
	for _, b := range block.FindAllStringSubmatch(string(page), -1) {
		switch kind, text := b[1], strings.TrimSpace(b[2]); {
		case strings.HasPrefix(text, "go install"):
			// The harness has built it.
		case strings.HasPrefix(text, "headwater dev"):
			stopDev(t, dev)
			// The ports are the only departure from the text.
			dev = harness.Start(t, "bash", s.with("SERVICE", s.dir).env, "-c", `cd "$SERVICE"; exec `+text+" --http-port 0 --listen "+address)
			dev.WaitOutput("is ready")
			output, again = "", dev.Output
		case kind == "sh":
			output, again = s.script(text), nil
			if dir := regexp.MustCompile(`(?m)^cd (\S+)`).FindStringSubmatch(text); dir != nil {
				s.dir = filepath.Join(s.dir, dir[1])
			}
			// A reader is slower than the service, but the test may not be.
			if regexp.MustCompile(`^headwater (tail|lag|dlt list|doctor) .*$`).MatchString(text) {
				again = func() string { return s.script(text) }
			}
		case kind == "diff":
			removed, added, _ := strings.Cut(strings.TrimPrefix(text, "-"), "\n+")
			file := filepath.Join(s.dir, "service.go")
			source, err := os.ReadFile(file)
			check(t, err)
			contains(t, string(source), removed)
			check(t, os.WriteFile(file, []byte(strings.Replace(string(source), removed, added, 1)), 0o600))
		default:
			expect(t, text, output, again)
		}
	}
	s.refuses(1, "another `headwater dev`", "dev", "--listen", "127.0.0.1:0", "--http-port", "0")
	stopDev(t, dev)

	// The reader may go on to use any public package.
	const list = "go list -e ./... | grep -Ev '/headwater/(cmd|handlers|internal|test)/'"
	equal(t, "the packages in the copy of the framework", s.script("cd third_party/headwater; "+list), shell{t: t, dir: root}.script(list))
}

func expect(t *testing.T, shown, output string, again func() string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the tutorial shows:\n%s\nthe output is:\n%s", shown, output)
		}
	}()
	matches := func() bool {
		for line := range strings.Lines(shown) {
			if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), `\.\.\.`, ".*")).MatchString(squeeze(output)) {
				return false
			}
		}
		return true
	}
	if again == nil && !matches() {
		t.FailNow()
	}
	harness.Eventually(t, "the tutorial's output", func() bool {
		if !matches() {
			output = again()
		}
		return matches()
	})
}

func stopDev(t *testing.T, dev *harness.Process) {
	t.Helper()
	if dev == nil {
		return
	}
	dev.Signal(syscall.SIGINT)
	equal(t, "the exit code of dev", dev.Wait(), 0)
	equal(t, "replicas that drained", strings.Count(dev.Output(), "exited with code 0"), 3)
}
