// Package shadow_test runs new builds beside production. The test binary is each of those builds.
package shadow_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// buildVariable makes the test binary the build of that name.
const buildVariable = "HEADWATER_TEST_BUILD"

var builds = map[string]fx.Option{}

func TestMain(m *testing.M) {
	if name := os.Getenv(buildVariable); name != "" {
		app.Run(builds[name])
	}
	harness.Main(m)
}

type env = map[string]string

type scene struct {
	*harness.Kafka
	t *testing.T
	// env is for all programs.
	env env
}

func newScene(t *testing.T, options ...harness.Option) *scene {
	t.Parallel()
	// No load is to pile up during a build.
	harness.Build(t, "./cmd/headwater")
	s := &scene{harness.NewKafka(t, options...), t, env{"KAFKA_PARTITIONS": "3", "KAFKA_SESSION_TIMEOUT": "2s", "KAFKA_TRANSACTION_TIMEOUT": "3s"}}
	// The embedded broker waits this long, and not for a session, for a member that dies while it joins.
	s.env["KAFKA_PROPERTY_MAX_POLL_INTERVAL_MS"] = "5000"
	return s
}

func (s *scene) start(build string, more ...env) *harness.Replica {
	s.t.Helper()
	all := maps.Clone(s.env)
	for _, vars := range append(more, env{buildVariable: build}) {
		maps.Copy(all, vars)
	}
	return s.StartReplica(os.Args[0], all)
}

func as(shadow string) env {
	return env{"HEADWATER_SHADOW": shadow, "HEADWATER_SHADOW_CALLS": "harmless"}
}

// headwater runs the command line, and fails the test unless it exits with that code.
func (s *scene) headwater(code int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, notes bytes.Buffer
	command := exec.CommandContext(s.t.Context(), harness.Build(s.t, "./cmd/headwater"), args...)
	command.Stdout, command.Stderr, command.Env = &out, &notes, []string{"GORACE=atexit_sleep_ms=0"}
	for _, vars := range []env{s.Env(), s.env} {
		for name, value := range vars {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	if err := command.Run(); command.ProcessState.ExitCode() != code {
		s.t.Fatalf("headwater %q did not exit with %d: %v\n%s%s", args, code, err, &out, &notes)
	}
	return out.String(), notes.String()
}

type counts struct{ Same, Different, Missing, Extra int }

// compare returns the counts of the topics that have any.
func (s *scene) compare(code int, shadow string, more ...string) map[string]counts {
	s.t.Helper()
	out, _ := s.headwater(code, append([]string{"shadow", "compare", shadow, "--json", "--settle", "1s"}, more...)...)
	all := map[string]counts{}
	for line := range strings.Lines(out) {
		var result struct {
			Topic string
			counts
		}
		if must(s.t, json.Unmarshal([]byte(line), &result)); result.counts != (counts{}) {
			all[result.Topic] = result.counts
		}
	}
	return all
}

func (s *scene) refusal(build string, more ...env) string {
	s.t.Helper()
	r := s.start(build, more...)
	if r.Wait() != 1 {
		s.t.Fatal(errors.New("it has not refused to start"))
	}
	return r.Output()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, part := range parts {
		if !strings.Contains(squeeze(text), squeeze(part)) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
