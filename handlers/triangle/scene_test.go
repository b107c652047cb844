package triangle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

var nine = time.Date(2024, 5, 4, 9, 0, 0, 0, time.UTC)

func second(n int) time.Time { return nine.Add(time.Duration(n) * time.Second) }

// corners are those of A, B and C.
type corners [3]triangle.Point

var (
	right   = corners{{X: 0, Y: 0}, {X: 4, Y: 0}, {X: 0, Y: 3}}
	doubled = corners{{X: 0, Y: 0}, {X: 8, Y: 0}, {X: 0, Y: 6}}
)

// scene is the service in memory, with one triangle named t.
type scene struct {
	*listenertest.App
	t *testing.T
}

func newScene(t *testing.T) scene { return scene{listenertest.New(t, triangle.Module), t} }

// measure sends a position of vertex A.
func (s scene) measure(at int, x float64) {
	s.Send(triangle.PositionsTopic, "t/A", triangle.Position{Triangle: "t", Vertex: triangle.A, Time: second(at), Point: triangle.Point{X: x}})
}

// toJoiner goes past the smoother, as the replay of a dead letter does.
func (s scene) toJoiner(value any, headers ...listener.Header) {
	s.Send(triangle.JoinerTopic, "t", value, append(headers, listener.Header{Name: "headwater-for-group", Value: []byte(triangle.JoinerGroup)})...)
}

// smooth sends a smoothed vertex straight to the joiner.
func (s scene) smooth(v triangle.Vertex, at int, p triangle.Point, samples int) {
	s.toJoiner(triangle.Smoothed{Triangle: "t", Vertex: v, Start: second(at), Point: p, Samples: samples})
}

// fill sends all five smoothed vertices of a minute, for each vertex named.
func (s scene) fill(minute int, vertices string, c corners) {
	for _, v := range vertices {
		for at := 0; at < 60; at += 12 {
			s.smooth(triangle.Vertex(v), 60*minute+at, c[v-'A'], 12)
		}
	}
}

func (s scene) triangles() (all []triangle.Triangle) {
	for _, m := range listenertest.Emitted[triangle.Triangle](s.App, triangle.TrianglesTopic) {
		all = append(all, m.Value)
	}
	return all
}

// want compares all triangles so far, each as its minute, status and missing vertices.
func (s scene) want(want ...string) {
	s.t.Helper()
	var got []string
	for _, t := range s.triangles() {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%.0f %s %s", t.Start.Sub(nine).Minutes(), t.Status, t.Missing), " []"))
	}
	equal(s.t, want, got)
}

// wantLetter requires the topic's only dead letter to have that cause and mention that text.
func (s scene) wantLetter(topic, cause, text string) {
	s.t.Helper()
	letters := s.DeadLetters(topic)
	if len(letters) != 1 {
		s.t.Fatalf("%s has %d dead letters, want 1", topic, len(letters))
	}
	if f := letters[0].Failure(); f.Cause != "headwater."+cause || !strings.Contains(f.Message, text) {
		s.t.Errorf("the dead letter says %s: %s; want %s and %q", f.Cause, f.Message, cause, text)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
