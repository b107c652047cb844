package boat

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/handlers/boat/simulator"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// The contract's names are spelled out, so that renaming one in the service fails here.
const (
	windTopic  = "wind-json"
	speedTopic = "speed-json"
	gpsTopic   = "gps-json"
	polarGroup = "boat-polar"
)

// topics has the topic of each measurement.
var topics = map[string]string{"wind": windTopic, "speed": speedTopic, "gps": gpsTopic}

func TestMain(m *testing.M) {
	// The developer's own InfluxDB must stay out of it.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "INFLUX") {
			_ = os.Unsetenv(name)
		}
	}
	harness.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func program(t *testing.T) string {
	t.Helper()
	return harness.Build(t, "./cmd/boat")
}

// succeed runs a command to its end, and returns its output with single spaces.
func succeed(t *testing.T, env map[string]string, args ...string) string {
	t.Helper()
	p := harness.Start(t, program(t), env, args...)
	if code := p.Wait(); code != 0 {
		t.Fatalf("boat %s exited with %d", args[0], code)
	}
	return strings.Join(strings.Fields(p.Output()), " ")
}

func serve(t *testing.T, k *harness.Kafka, env map[string]string) *harness.Replica {
	t.Helper()
	all := map[string]string{"KAFKA_SESSION_TIMEOUT": "6s"}
	maps.Copy(all, env)
	return k.StartReplica(program(t), all, "serve").WaitReady()
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// simulate returns the path of a log, and how many readings of each kind it has.
func simulate(t *testing.T, seed uint64, duration time.Duration) (path string, each int) {
	t.Helper()
	var log bytes.Buffer
	must(t, simulator.Sail{Seed: seed, Duration: duration}.WriteLog(&log))
	return writeFile(t, log.Bytes()), int(duration / simulator.Interval)
}

func waitStored(k *harness.Kafka) {
	for measurement, topic := range topics {
		k.WaitCaughtUp("boat-influx-"+measurement, topic)
	}
}

func parseDiagram(t *testing.T, text []byte) polar.Diagram {
	t.Helper()
	var cells []polar.Cell
	must(t, json.Unmarshal(text, &cells))
	diagram := polar.Diagram{}
	for _, cell := range cells {
		diagram[cell.Bin] = cell
	}
	return diagram
}

// served waits until the replica shows all that the polar's listener has committed.
func served(t *testing.T, k *harness.Kafka, replica *harness.Replica) polar.Diagram {
	t.Helper()
	k.WaitCaughtUp(polarGroup, windTopic)
	var values [][]byte
	for _, r := range k.Read("polar-json") {
		values = append(values, r.Value)
	}
	committed := parseDiagram(t, []byte("["+string(bytes.Join(values, []byte(",")))+"]"))
	harness.Eventually(t, "the replica to serve the committed polar", func() bool {
		status, body := replica.Get("/polar.json")
		return status == http.StatusOK && maps.Equal(parseDiagram(t, []byte(body)), committed)
	})
	return committed
}
