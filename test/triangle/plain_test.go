package triangle

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// This file computes handlers/triangle/README.md from the positions of one triangle. It shares no
// code or types with the service, and takes other ways: a minute's mean comes straight
// from the positions, and the area from the sides.

type position struct {
	Vertex string
	Time   time.Time
	X, Y   float64
}

type mean struct {
	Vertex  string
	X, Y    float64
	Samples int
}

type smoothed struct {
	Start time.Time
	Mean  mean
}

type measures struct{ AB, BC, CA, Area float64 }

type result struct {
	Start         time.Time
	Status        string
	Vertices      []mean
	Missing       []string
	Shape, Strain measures
}

// means returns the mean of a vertex for each of the first n spans from dawn.
func means(all []position, vertex string, span time.Duration, n int) []mean {
	groups := map[int][]position{}
	for _, p := range all {
		if i := int(p.Time.Sub(dawn) / span); p.Vertex == vertex {
			groups[i] = append(groups[i], p)
		}
	}
	found := make([]mean, n)
	for i := range found {
		found[i] = mean{Vertex: vertex, Samples: len(groups[i])}
		for _, p := range groups[i] {
			found[i].X += p.X / float64(len(groups[i]))
			found[i].Y += p.Y / float64(len(groups[i]))
		}
	}
	return found
}

func plainSmoothed(all []position, vertex string, minutes int) (want []smoothed) {
	for i, m := range means(all, vertex, 12*time.Second, 5*minutes) {
		want = append(want, smoothed{dawn.Add(time.Duration(i) * 12 * time.Second), m})
	}
	return want
}

func plainTriangles(all []position, minutes int) (want []result) {
	side := func(p, q mean) float64 { return math.Sqrt((p.X-q.X)*(p.X-q.X) + (p.Y-q.Y)*(p.Y-q.Y)) }
	a, b, c := means(all, "A", time.Minute, minutes), means(all, "B", time.Minute, minutes), means(all, "C", time.Minute, minutes)
	for i := range minutes {
		m := measures{AB: side(a[i], b[i]), BC: side(b[i], c[i]), CA: side(c[i], a[i])}
		half := (m.AB + m.BC + m.CA) / 2
		m.Area = math.Sqrt(half * (half - m.AB) * (half - m.BC) * (half - m.CA))
		want = append(want, result{Start: dawn.Add(time.Duration(i) * time.Minute), Status: "complete", Vertices: []mean{a[i], b[i], c[i]}, Shape: m})
		first := want[0].Shape
		want[i].Strain = measures{m.AB/first.AB - 1, m.BC/first.BC - 1, m.CA/first.CA - 1, m.Area/first.Area - 1}
	}
	return want
}

// requirePlainResult holds the output to 15 smoothed vertices and one triangle for each
// minute, with the values computed here.
func (s *site) requirePlainResult(minutes int) {
	s.t.Helper()
	positions, records := decode[position](s.t, s.Read(positionsTopic)), s.Read(smoothedTopic)
	if len(records) != 15*minutes {
		s.t.Fatalf("%d minutes gave %d smoothed vertices, want 15 each", minutes, len(records))
	}
	got, spans := map[string][]smoothed{}, decode[smoothed](s.t, records)
	for i, m := range decode[mean](s.t, records) {
		got[m.Vertex] = append(got[m.Vertex], smoothed{spans[i].Start, m})
	}
	for _, vertex := range []string{"A", "B", "C"} {
		requireSame(s.t, "smoothed vertices "+vertex, plainSmoothed(positions, vertex, minutes), got[vertex])
	}
	requireSame(s.t, "triangles", plainTriangles(positions, minutes), decode[result](s.t, s.Read(trianglesTopic)))
}

// requireSame shows the first difference. Numbers may differ by rounding; text may not.
func requireSame[T any](t testing.TB, what string, want, got []T) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if diff := cmp.Diff(want[i], got[i], cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Fatalf("%s differ at number %d (-want +got):\n%s", what, i, diff)
		}
	}
	if len(want) != len(got) {
		t.Fatalf("there are %d %s, want %d", len(got), what, len(want))
	}
}
