package triangle

import "math"

// Shape is a triangle's sides in metres, and its area in square metres.
type Shape struct {
	AB   float64 `json:"ab"`
	BC   float64 `json:"bc"`
	CA   float64 `json:"ca"`
	Area float64 `json:"area"`
}

// Strain is the change in each measure of a [Shape], as a share of the reference's:
// 0.01 is one per cent more.
type Strain Shape

func shapeOf(a, b, c Point) *Shape {
	distance := func(p, q Point) float64 { return math.Hypot(q.X-p.X, q.Y-p.Y) }
	area := math.Abs((b.X-a.X)*(c.Y-a.Y)-(c.X-a.X)*(b.Y-a.Y)) / 2
	return &Shape{distance(a, b), distance(b, c), distance(c, a), area}
}

// degenerate reports a shape that is nearly a point or a line, against which a strain
// would be infinite or mere noise.
func (s Shape) degenerate() bool {
	const minSide, minHeightPerSide = 1e-6, 1e-3
	longest := max(s.AB, s.BC, s.CA)
	return longest < minSide || 2*s.Area/longest < minHeightPerSide*longest
}

func (s Shape) strainAgainst(reference Shape) *Strain {
	change := func(now, then float64) float64 { return (now - then) / then }
	return &Strain{change(s.AB, reference.AB), change(s.BC, reference.BC), change(s.CA, reference.CA), change(s.Area, reference.Area)}
}
