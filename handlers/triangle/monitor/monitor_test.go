package monitor

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
)

var nine = time.Date(2024, 5, 4, 9, 0, 0, 0, time.UTC)

func span(w World, from time.Time, length time.Duration) (all []triangle.Position) {
	for p := range w.Positions(from) {
		if p.Time.Sub(from) >= length {
			break
		}
		all = append(all, p)
	}
	return all
}

func TestPositionsDependOnlyOnSeedTriangleVertexAndTime(t *testing.T) {
	w, cut := World{Seed: 7, Triangles: 2}, 20500*time.Millisecond
	whole := span(w, nine, time.Minute)
	if len(whole) != 2*180 || !slices.IsSortedFunc(whole, func(a, b triangle.Position) int { return a.Time.Compare(b.Time) }) {
		t.Fatalf("got %d positions, want 360 in order", len(whole))
	}
	if !slices.Equal(whole, append(span(w, nine, cut), span(w, nine.Add(cut), time.Minute-cut)...)) {
		t.Error("two parts of a minute differ from the whole")
	}
	if slices.Equal(whole, span(World{Seed: 8, Triangles: 2}, nine, time.Minute)) {
		t.Error("the seed changes nothing")
	}
	alone := span(World{Seed: 7, Triangles: 1, Vertices: []triangle.Vertex{triangle.B}}, nine, time.Minute)
	if !slices.Equal(alone, slices.DeleteFunc(whole, func(p triangle.Position) bool { return p.Key() != "t1/B" })) {
		t.Error("a monitor on its own differs from the same among others")
	}
}

func TestPositionsAreNoisyAndMoveSlowly(t *testing.T) {
	all := span(World{Seed: 1, Triangles: 1, Vertices: []triangle.Vertex{triangle.A}}, nine, 12*time.Hour)
	var squares, farthest float64
	for i, p := range all[1:] {
		squares += (p.X - all[i].X) * (p.X - all[i].X)
		farthest = max(farthest, math.Hypot(p.X-all[0].X, p.Y-all[0].Y))
	}
	// A step from one second to the next holds the noise of both.
	if deviation := math.Sqrt(squares / float64(len(all)) / 2); math.Abs(deviation-noise) > noise/20 {
		t.Errorf("the noise is %.4f m, want %v", deviation, noise)
	}
	if farthest < 10*noise || farthest > 3.5 {
		t.Errorf("the vertex moved %.2f m", farthest)
	}
}

func TestReplayKeepsItsSpeedUntilItReachesThePresent(t *testing.T) {
	plan := Plan{From: nine.Add(-time.Hour), Speed: 60}
	if due := plan.due(nine.Add(-50*time.Minute), nine); !due.Equal(nine.Add(10 * time.Second)) {
		t.Errorf("the tenth minute is due at %s", due)
	}
	for _, plan.Speed = range []float64{0, 60} {
		if future := nine.Add(time.Hour); !plan.due(future, nine).Equal(future) {
			t.Errorf("at speed %v, a position is not sent at its time", plan.Speed)
		}
	}
}
