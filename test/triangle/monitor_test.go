package triangle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestMonitorsReplayUpToThePresentAndGoOnInRealTime(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	monitors := s.startMonitors("--from", "10m ago", "--vertices", "a, c")
	records := s.ReadAtLeast(positionsTopic, 2*603)
	monitors.Stop()
	for i, p := range decode[position](t, records) {
		if p.Vertex == "B" || p.Time.After(records[i].Timestamp) {
			t.Fatalf("%s was stored at %s", records[i].Value, records[i].Timestamp)
		}
	}
	if n := len(s.Spans(positionsTopic)); n < 2 {
		t.Errorf("the monitors created their topic with %d partitions, want several", n)
	}
}

func TestMonitorWhoseClockIsAheadIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startReplica().WaitReady()
	ahead := time.Now().Add(10 * time.Minute)
	r := harness.Record("t/A", fmt.Sprintf(`{"triangle":"t","vertex":"A","time":%q,"x":0,"y":0}`, ahead.Format(time.RFC3339)))
	r.Timestamp = ahead
	s.Produce(positionsTopic, r)
	if letter := s.ReadAtLeast(positionsTopic+"-dlt", 1)[0]; !strings.Contains(fmt.Sprintf("%s", letter.Headers), "ahead of the clock") {
		t.Errorf("the dead letter has the headers %q", letter.Headers)
	}
	// That is what keeps the verdict the same ten minutes later. The embedded broker
	// ignores a topic's message.timestamp.type.
	if stored := s.Read(positionsTopic)[0].Timestamp; harness.Apache() && stored.After(time.Now()) {
		t.Errorf("the record kept its monitor's timestamp, %s", stored)
	}
}

func TestStartOfAReplayCanBeSpelledInSeveralWays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	spellings := []string{"2024-05-04", "2024-05-04 00:00", "2024-05-04t02:00:00+02:00"}
	for _, from := range spellings {
		succeed(t, s.startMonitors("--from", from, "--for", "1s", "--vertices", "B"))
	}
	positions := decode[position](t, s.Read(positionsTopic))
	for _, p := range positions {
		if len(positions) != len(spellings) || !p.Time.Truncate(time.Second).Equal(dawn) {
			t.Fatalf("the positions are %v", positions)
		}
	}
}

func TestBadFlagIsNamedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for args, want := range map[string]string{
		"monitor --from yesterday":     `"yesterday" is not now, a time ago`,
		"monitor --from 2999-01-01":    "from must lie between 1970 and now",
		"monitor --for -1h":            "for must be at least 0",
		"monitor --speed NaN":          "speed must be at least 1",
		"monitor --triangles 0":        "triangles must be from 1",
		"monitor --vertices A,D":       `vertex "D" is not A, B or C`,
		"demo --hours 0":               "hours must be from 1",
		"demo --speed 0":               "speed must be at least 1",
		"demo --out nowhere/shape.svg": "nowhere is not a directory",
		"demo --out .":                 "it is a directory",
	} {
		p := harness.Start(t, program(t), s.Env(), strings.Fields(args)...)
		if code := p.Wait(); code == 0 || !strings.Contains(p.Output(), want) {
			t.Errorf("%s: exit code %d and %q, want %q", args, code, p.Output(), want)
		}
	}
}
