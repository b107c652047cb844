package monitor

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
)

// World is some triangles, named t1, t2 and so on, with sides of about ten metres.
// A position depends only on the seed, the triangle, the vertex and the time, so runs
// over parts of a span add up to a run over all of it.
type World struct {
	Seed      int64
	Triangles int
	// Vertices are those whose monitors run. None means all three.
	Vertices []triangle.Vertex
}

const (
	maxTriangles = 10_000
	// noise is the standard deviation of a measurement, in metres.
	noise = 0.05
)

var rest = map[triangle.Vertex]triangle.Point{triangle.A: {X: 0, Y: 0}, triangle.B: {X: 10, Y: 0}, triangle.C: {X: 5, Y: 8.66}}

// Validate reports what is wrong with the world.
func (w World) Validate() error {
	if w.Triangles < 1 || w.Triangles > maxTriangles {
		return fmt.Errorf("triangles must be from 1 to %d, not %d", maxTriangles, w.Triangles)
	}
	for _, v := range w.Vertices {
		if err := v.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Positions yields all positions from a time on, in order and without end.
func (w World) Positions(from time.Time) iter.Seq[triangle.Position] {
	monitors := w.monitors()
	return func(yield func(triangle.Position) bool) {
		for second := from.Unix(); len(monitors) > 0; second++ {
			for _, m := range monitors {
				if p := m.measure(second); !p.Time.Before(from) && !yield(p) {
					return
				}
			}
		}
	}
}

// monitors returns them in the order in which they measure.
func (w World) monitors() (all []monitor) {
	for n := 1; n <= w.Triangles; n++ {
		for i, v := range triangle.Vertices() {
			if len(w.Vertices) == 0 || slices.Contains(w.Vertices, v) {
				all = append(all, newMonitor("t"+strconv.Itoa(n), v, rand.New(rand.NewPCG(uint64(w.Seed), uint64(3*n+i)))))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b monitor) int { return int(a.phase - b.phase) })
	return all
}

type monitor struct {
	triangle string
	vertex   triangle.Vertex
	// phase is when in each second it measures: monitors are not in step.
	phase     time.Duration
	x, y      drift
	noiseSeed uint64
}

func newMonitor(id string, v triangle.Vertex, r *rand.Rand) monitor {
	return monitor{id, v, time.Duration(r.IntN(1000)) * time.Millisecond, newDrift(r), newDrift(r), r.Uint64()}
}

func (m monitor) measure(second int64) triangle.Position {
	r := rand.New(rand.NewPCG(m.noiseSeed, uint64(second)))
	read := func(rest float64, d drift) float64 {
		const tenthsOfMillimetres = 1e4
		return math.Round((rest+d.at(second)+noise*r.NormFloat64())*tenthsOfMillimetres) / tenthsOfMillimetres
	}
	return triangle.Position{
		Triangle: m.triangle, Vertex: m.vertex, Time: time.Unix(second, 0).Add(m.phase).UTC(),
		Point: triangle.Point{X: read(rest[m.vertex].X, m.x), Y: read(rest[m.vertex].Y, m.y)},
	}
}

// drift is the slow movement along one axis: a swing of about a day, and a smaller one of hours.
type drift [2]struct{ metres, hours, turn float64 }

func newDrift(r *rand.Rand) drift {
	return drift{{0.9, 20 + 20*r.Float64(), r.Float64()}, {0.15, 3 + 4*r.Float64(), r.Float64()}}
}

func (d drift) at(second int64) (metres float64) {
	for _, swing := range d {
		metres += swing.metres * math.Sin(2*math.Pi*(float64(second)/3600/swing.hours+swing.turn))
	}
	return metres
}
