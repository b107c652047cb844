package triangle

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// The contract's names are spelled out, so that renaming one in the service fails here.
const (
	smoother       = "triangle-smoother"
	joiner         = "triangle-joiner"
	positionsTopic = "triangle.positions"
	smoothedTopic  = "triangle.smoothed"
	joinerTopic    = "triangle-joiner-repartition"
	trianglesTopic = "triangle.triangles"
	delaysTopic    = "triangle.delays"
)

// dawn is where the tests' stream time starts.
var dawn = time.Date(2024, 5, 4, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) { harness.Main(m) }

func program(t testing.TB) string {
	t.Helper()
	return harness.Build(t, "./cmd/triangle")
}

// site is a cluster with the service's processes on it.
type site struct {
	*harness.Kafka
	t testing.TB
	// settings go to each replica.
	settings map[string]string
}

// newSite has short timeouts, so that a killed replica is soon replaced.
func newSite(t testing.TB) *site {
	t.Helper()
	return &site{harness.NewKafka(t), t, map[string]string{"KAFKA_PARTITIONS": "6", "KAFKA_SESSION_TIMEOUT": "3s", "KAFKA_TRANSACTION_TIMEOUT": "4s"}}
}

func (s *site) startReplica() *harness.Replica {
	s.t.Helper()
	return s.StartReplica(program(s.t), s.settings, "run")
}

func (s *site) startMonitors(flags ...string) *harness.Process {
	s.t.Helper()
	return harness.Start(s.t, program(s.t), s.Env(), append([]string{"monitor"}, flags...)...)
}

// between is the monitors' flags for a span of stream time, counted from dawn.
func between(from, to time.Duration, flags ...string) []string {
	return append(flags, "--from="+dawn.Add(from).Format(time.RFC3339), fmt.Sprint("--for=", to-from))
}

// replay returns when the monitors have sent a span.
func (s *site) replay(from, to time.Duration, flags ...string) {
	s.t.Helper()
	succeed(s.t, s.startMonitors(between(from, to, flags...)...))
}

func succeed(t testing.TB, p *harness.Process) {
	t.Helper()
	if code := p.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
}

// settle waits until both listeners have committed all that has been sent.
func (s *site) settle() {
	s.t.Helper()
	s.WaitCaughtUp(smoother, positionsTopic)
	// The joiner's lag never ends, since marks keep coming.
	for partition, span := range s.Spans(joinerTopic) {
		harness.Eventually(s.t, "the joiner to catch up", func() bool { return s.Commits(joiner, joinerTopic)[partition].At >= span.End })
	}
}

func (s *site) requireNoDeadLetters() {
	s.t.Helper()
	for _, topic := range []string{positionsTopic, joinerTopic} {
		if letters := s.Read(topic + "-dlt"); len(letters) > 0 {
			s.t.Fatalf("%s has %d dead letters; the first has the headers %q", topic, len(letters), letters[0].Headers)
		}
	}
}

func decode[T any](t testing.TB, records []*kgo.Record) []T {
	t.Helper()
	values := make([]T, len(records))
	for i, r := range records {
		if err := json.Unmarshal(r.Value, &values[i]); err != nil {
			t.Fatalf("%s: %v", r.Value, err)
		}
	}
	return values
}
