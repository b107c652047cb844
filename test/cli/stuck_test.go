package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const consoleToken = "0123456789abcdef"

// startLinked starts replicas that ask each other, and returns a shell that knows the first one's console.
func (s scene) startLinked(mode probe.Mode, n int) (shell, []*harness.Replica) {
	s.t.Helper()
	env := map[string]string{"PROBE_DIR": s.t.TempDir(), "CONSOLE_TOKEN": consoleToken, "PEER_TOKEN": "fedcba9876543210"}
	var all []*harness.Replica
	for range n {
		env["STATE_DIR"] = s.t.TempDir()
		all = append(all, s.StartReplica(harness.Build(s.t, "./test/probe/main"), env, string(mode)))
	}
	s.WaitBalanced(probe.Group, probe.In, n)
	return s.with("CONSOLE_URL", all[0].Addr, "CONSOLE_TOKEN", consoleToken), all
}

func TestStuckKeysAreFoundListedWithTheirErrorsAndReleased(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 2)
	linked, _ := s.startLinked(probe.Stateful, 2)
	contains(t, s.exits(0, "stuck", probe.Group).stderr, "No key is stuck")
	// One is alone in its partition, and the other has finished records behind it.
	s.ProduceTo(probe.In, 0, harness.Record("ada", `{"fail_until":"never"}`))
	s.ProduceTo(probe.In, 1, harness.Record("bob", `{"fail_until":"never"}`), harness.Record("bob", `{"seq":7}`))
	harness.Eventually(t, "both errors", func() bool {
		return strings.Count(linked.ok("stuck", probe.Group, "--interval", "1ms", "--json"), `"cause":"HandlerError"`) == 2
	})
	contains(t, linked.ok("stuck", "list", probe.Group, "--interval", "1ms"), "in/0:0 ada", "in/1:0 bob", "never")
	plain := s.exits(0, "stuck", probe.Group, "--interval", "1ms")
	contains(t, plain.stdout+plain.stderr, "in/0:0 ada", "in/1:0 bob", "To see the errors")
	contains(t, s.exits(3, "doctor", probe.Group).stdout, "stuck-key in in", `2 keys did not move`, `"ada" at in/0:0`)

	s.refuses(1, "--console or CONSOLE_URL", "stuck", "release", probe.Group, "in/0:0")
	linked.refuses(2, "want TOPIC/PARTITION:OFFSET", "stuck", "release", probe.Group, "ada")
	linked.refuses(1, "add --yes", "stuck", "release", probe.Group, "in/0:0")
	linked.with("CONSOLE_TOKEN", "wrong").refuses(1, "401", "stuck", "release", probe.Group, "in/0:0", "--yes")
	linked.refuses(1, `it reads ["in"]`, "stuck", "release", probe.Group, s.Name("in")+"/0:0", "--yes")
	contains(t, linked.exits(0, "stuck", "release", probe.Group, "in/0:0", "--dry-run").stderr, `key "ada" becomes a dead letter`)
	equal(t, "dead letters before a release", len(s.Read("in-dlt")), 0)
	for partition := range 2 {
		id := fmt.Sprintf("in/%d:0", partition)
		contains(t, linked.ok("stuck", "release", probe.Group, id, "--yes", "--json"), `"applied":true`)
		contains(t, linked.ok("stuck", "release", probe.Group, id, "--yes"), "finished already")
	}
	equal(t, "dead letters", len(s.ReadAtLeast("in-dlt", 2)), 2)
	contains(t, string(s.ReadAtLeast(probe.Out, 1)[0].Value), `"seq":7`)
}
