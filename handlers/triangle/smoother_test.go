package triangle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/listener"
)

func (s scene) wantSmoothed(want ...string) {
	s.t.Helper()
	var got []string
	for _, r := range s.Records(triangle.SmoothedTopic) {
		got = append(got, fmt.Sprintf("%s %s", r.Key, r.Value))
	}
	equal(s.t, want, got)
}

func TestVertexIsSmoothedWhenItsOwnMonitorHasPassedTwelveSeconds(t *testing.T) {
	s := newScene(t)
	s.measure(0, 1)
	s.measure(11, 2)
	s.measure(5, 6)
	s.Send(triangle.PositionsTopic, "t/B", triangle.Position{Triangle: "t", Vertex: triangle.B, Time: second(500)})
	s.Advance(24 * time.Hour)
	s.wantSmoothed()
	s.measure(12, 100)
	s.wantSmoothed(`t {"triangle":"t","vertex":"A","start":"2024-05-04T09:00:00Z","x":3,"y":0,"samples":3}`)
}

func TestPositionMayHaveAnyZoneFurtherFieldsAndASlashInItsTriangle(t *testing.T) {
	s := newScene(t)
	for _, at := range []string{"11:00:01.5+02:00", "09:00:12Z"} {
		s.Send(triangle.PositionsTopic, "pier/2/C", `{"triangle":"pier/2","vertex":"C","time":"2024-05-04T`+at+`","x":0,"y":-2e3,"z":1}`)
	}
	s.wantSmoothed(`pier/2 {"triangle":"pier/2","vertex":"C","start":"2024-05-04T09:00:00Z","x":0,"y":-2000,"samples":1}`)
}

func TestLatePositionIsADeadLetter(t *testing.T) {
	s := newScene(t)
	s.measure(12, 1)
	s.measure(11, 1)
	s.wantLetter(triangle.PositionsTopic, "Late", "09:00:11Z")
}

func TestBadPositionIsADeadLetterThatNamesTheCauseAndClosesNothing(t *testing.T) {
	const good = `{"triangle":"t","vertex":"A","time":"2024-05-04T09:30:00Z","x":1,"y":2}`
	for name, c := range map[string]struct{ key, old, new, cause string }{
		"unknown vertex":   {"t/D", `"A"`, `"D"`, `vertex "D" is not A, B or C`},
		"no vertex":        {"t/A", `"vertex":"A",`, ``, `vertex "" is not A, B or C`},
		"no triangle":      {"/A", `"triangle":"t",`, ``, "triangle is missing"},
		"no x":             {"t/A", `"x":1,`, ``, "x is missing"},
		"null y":           {"t/A", `"y":2`, `"y":null`, "y is missing"},
		"NaN":              {"t/A", `"x":1`, `"x":NaN`, "decoding triangle.Position"},
		"infinite":         {"t/A", `"x":1`, `"x":1e999`, "1e999"},
		"would overflow":   {"t/A", `"y":2`, `"y":-1e308`, "y is -1e+308, which is beyond"},
		"no time":          {"t/A", `"time":"2024-05-04T09:30:00Z",`, ``, "time is missing"},
		"time has no zone": {"t/A", `00Z`, `00`, `parsing time "2024-05-04T09:30:00"`},
		"future":           {"t/A", `2024`, `2124`, "ahead of the clock"},
		"another key":      {"t/A", `"A"`, `"B"`, `key is "t/A", but must be "t/B"`},
		"no key":           {"", ``, ``, `key is "", but must be "t/A"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.measure(0, 1)
			s.Send(triangle.PositionsTopic, c.key, strings.Replace(good, c.old, c.new, 1))
			s.measure(1, 3)
			s.measure(12, 0)
			s.wantLetter(triangle.PositionsTopic, "Undecodable", c.cause)
			s.wantSmoothed(`t {"triangle":"t","vertex":"A","start":"2024-05-04T09:00:00Z","x":2,"y":0,"samples":2}`)
		})
	}
}

func TestPositionThatWasAheadWhenStoredIsStillRefusedAfterABacklog(t *testing.T) {
	s := newScene(t)
	for _, at := range []string{"09:01:00", "09:01:01"} {
		s.SendRecord(listener.Record{
			Topic: triangle.PositionsTopic, Timestamp: nine, Key: []byte("t/A"),
			Value: []byte(`{"triangle":"t","vertex":"A","time":"2024-05-04T` + at + `Z","x":1,"y":2}`),
		})
	}
	s.wantLetter(triangle.PositionsTopic, "Undecodable", "09:01:01Z is more than a minute ahead of the clock, at 2024-05-04T09:00:00Z")
}
