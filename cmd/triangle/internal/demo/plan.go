package demo

import (
	"fmt"
	"math"

	"github.com/headwater/headwater/handlers/triangle"
)

// plan is the triangle from above and to scale, laid out for the template.
type plan struct {
	// Outlines are evenly spaced in time, from the first minute to the last.
	Outlines []line
	Trails   []trail
	// Metre is its length in pixels.
	Metre float64
}

// trail is the way that one vertex took.
type trail struct {
	Vertex triangle.Vertex
	Points string
	Label  xy
}

func newPlan(triangles []triangle.Triangle, size float64) plan {
	low, high := xy{math.Inf(1), math.Inf(1)}, xy{math.Inf(-1), math.Inf(-1)}
	for _, t := range triangles {
		for _, c := range t.Corners {
			low, high = xy{min(low.X, c.X), min(low.Y, c.Y)}, xy{max(high.X, c.X), max(high.Y, c.Y)}
		}
	}
	p := plan{Metre: round(size / max(high.X-low.X, high.Y-low.Y))}
	pixel := func(c triangle.Corner) xy {
		return xy{size/2 + (c.X-(low.X+high.X)/2)*p.Metre, size/2 - (c.Y-(low.Y+high.Y)/2)*p.Metre}
	}

	const steps = 12
	for step := range steps + 1 {
		c := triangles[step*(len(triangles)-1)/steps].Corners
		colour := fmt.Sprintf("#%02x%02x%02x", 0x25+(0xea-0x25)*step/steps, 0x63+(0x58-0x63)*step/steps, 0xeb+(0x0c-0xeb)*step/steps)
		p.Outlines = append(p.Outlines, line{Colour: colour, Points: points([]xy{pixel(c[0]), pixel(c[1]), pixel(c[2])})})
	}
	for i, vertex := range triangle.Vertices() {
		var way []xy
		for _, t := range triangles {
			way = append(way, pixel(t.Corners[i]))
		}
		// The label goes clear of the trail: below those of A and B, and above that of C.
		side, label := []float64{1, 1, -1}[i], way[0]
		for _, at := range way {
			if side*at.Y > side*label.Y {
				label = at
			}
		}
		p.Trails = append(p.Trails, trail{vertex, points(way), xy{round(label.X), round(label.Y + 5 + 14*side)}})
	}
	return p
}
