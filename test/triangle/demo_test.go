package triangle

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// startDemo replays less than the default, for the race detector to keep up.
func startDemo(t *testing.T) (demo *harness.Process, picture string) {
	t.Helper()
	if harness.Apache() {
		t.Skip("the demo has its own broker")
	}
	picture = filepath.Join(t.TempDir(), "run.svg")
	// Settings meant for another cluster must not reach its replicas.
	env := map[string]string{"KAFKA_PREFIX": "mine.", "KAFKA_CREATE_TOPICS": "false"}
	return harness.Start(t, program(t), env, "demo", "--hours=2", "--speed=720", "--out", picture), picture
}

func TestDemoChecksItsCountsAndDrawsTheRun(t *testing.T) {
	t.Parallel()
	demo, picture := startDemo(t)
	succeed(t, demo)
	for _, want := range []string{`SIGKILL`, `smoothed vertices +1800,`, `triangles +120,`, `catch-up time +\d+\.\d s for a backlog of [1-9]\d+ minutes`, regexp.QuoteMeta(picture)} {
		if !regexp.MustCompile(want).MatchString(demo.Output()) {
			t.Errorf("the output has no %q", want)
		}
	}

	type shape struct {
		Points string `xml:"points,attr"`
	}
	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Panels  []struct {
			Outlines []shape `xml:"polygon"`
			Lines    []shape `xml:"polyline"`
		} `xml:"g"`
	}
	data, err := os.ReadFile(picture)
	if err != nil {
		t.Fatal(err)
	} else if err := xml.Unmarshal(data, &svg); err != nil || len(svg.Panels) != 5 {
		t.Fatalf("the picture has %d panels, want the triangle and four charts: %v", len(svg.Panels), err)
	}
	if outlines := svg.Panels[0].Outlines; len(outlines) != 13 || outlines[0] == outlines[12] {
		t.Errorf("the triangle's outlines are %v", outlines)
	}
	for i, lines := range []int{3, 4, 1, 1, 1} {
		if len(svg.Panels[i].Lines) != lines {
			t.Errorf("panel %d has %d lines, want %d", i, len(svg.Panels[i].Lines), lines)
		}
		for _, line := range svg.Panels[i].Lines {
			heights := map[float64]bool{}
			for point := range strings.FieldsSeq(line.Points) {
				_, text, _ := strings.Cut(point, ",")
				y, err := strconv.ParseFloat(text, 64)
				if inside := y >= -1 && y <= 431; err != nil || !inside {
					t.Fatalf("panel %d has the point %q", i, point)
				}
				heights[y] = true
			}
			if len(heights) < 2 {
				t.Errorf("panel %d has a flat line", i)
			}
		}
	}
}

func TestCtrlCStopsTheDemoWithoutAPicture(t *testing.T) {
	t.Parallel()
	demo, picture := startDemo(t)
	demo.WaitOutput("are running")
	demo.Signal(syscall.SIGINT)
	if code := demo.Wait(); code != 1 || !strings.Contains(demo.Output(), "stopped early") {
		t.Errorf("exit code %d, want 1 and a word that it stopped early", code)
	}
	if _, err := os.Stat(picture); err == nil {
		t.Error("it drew a run that it had not finished")
	}
}
