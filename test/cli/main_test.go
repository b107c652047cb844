// Package cli_test runs the headwater command as its users do.
package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const root = "../.."

func TestMain(m *testing.M) { harness.Main(m) }

// shell is where a user types: a folder and some variables.
type shell struct {
	t     *testing.T
	dir   string
	env   map[string]string
	stdin io.Reader
}

// scene is a shell that is set up for a cluster.
type scene struct {
	shell
	*harness.Kafka
}

func newScene(t *testing.T) scene {
	t.Parallel()
	k := harness.NewKafka(t)
	return scene{shell{t: t, env: k.Env()}, k}
}

func tool(t *testing.T) string { return harness.Build(t, "./cmd/headwater") }

func (s shell) with(pairs ...string) shell {
	env := map[string]string{}
	maps.Copy(env, s.env)
	for pair := range slices.Chunk(pairs, 2) {
		env[pair[0]] = pair[1]
	}
	s.env = env
	return s
}

func (s shell) typing(text string) shell {
	s.stdin = strings.NewReader(text)
	return s
}

type result struct {
	code           int
	stdout, stderr string
}

func (s shell) exec(program string, args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.dir, s.stdin, &stdout, &stderr, 5*time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "KAFKA_") })
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	process, err := child.Start(cmd)
	check(s.t, err)
	defer process.Kill()
	// Some of these compile, perhaps with an empty cache.
	ctx, cancel := context.WithTimeout(s.t.Context(), 4*harness.Patience)
	defer cancel()
	code, err := process.Wait(ctx)
	check(s.t, err)
	if strings.Contains(stderr.String(), "DATA RACE") {
		s.t.Error(&stderr)
	}
	return result{code, stdout.String(), stderr.String()}
}

// exits runs the tool, and fails the test unless it ends with that code.
func (s shell) exits(code int, args ...string) result {
	s.t.Helper()
	r := s.exec(tool(s.t), args...)
	if r.code != code {
		s.t.Fatalf("headwater %q exited with %d, not %d:\n%s%s", args, r.code, code, r.stdout, r.stderr)
	}
	return r
}

func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.exits(0, args...).stdout
}

// refuses expects an exit code and a complaint.
func (s shell) refuses(code int, complaint string, args ...string) {
	s.t.Helper()
	contains(s.t, s.exits(code, args...).stderr, complaint)
}

func (s shell) start(args ...string) *harness.Process {
	s.t.Helper()
	return harness.Start(s.t, tool(s.t), s.env, args...)
}

func (s scene) startProbe(mode probe.Mode) *harness.Replica {
	s.t.Helper()
	env := map[string]string{"PROBE_DIR": s.t.TempDir()}
	return s.StartReplica(harness.Build(s.t, "./test/probe/main"), env, string(mode))
}

// join adds a member to a group, which reads nothing and commits nothing.
func (s scene) join(group, topic, clientID string) {
	s.NewClient(kgo.ClientID(clientID), kgo.ConsumerGroup(s.Name(group)), kgo.ConsumeTopics(s.Name(topic)),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(200*time.Millisecond))
}

// keyed returns n records that take turns at that many keys.
func keyed(n, keys int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = harness.Record(fmt.Sprint("k", i%keys), fmt.Sprintf(`{"seq":%d}`, i))
	}
	return records
}

func decode[T any](t *testing.T, lines string) (values []T) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		values = append(values, value)
	}
	return values
}

// contains does not count how much space there is between words.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(squeeze(text), squeeze(part)) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needsNoCluster keeps a test out of the run on Apache Kafka, where it would do the same again.
func needsNoCluster(t *testing.T) {
	if harness.Apache() {
		t.Skip("does not use the test's broker")
	}
	t.Parallel()
}
