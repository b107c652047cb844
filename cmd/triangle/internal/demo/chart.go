package demo

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// xy is a point, in a chart's units or in pixels.
type xy struct{ X, Y float64 }

// chart is lines over the hours of stream time, laid out for the template.
type chart struct {
	Title         string
	Origin, Size  xy
	Hours, Levels []tick
	Lines         []line
	// OutageX and OutageWidth place the band in which no replica ran.
	OutageX, OutageWidth float64
}

type tick struct {
	At    float64
	Label string
}

type line struct {
	Label, Colour, Points string
	// LabelX is its place in the legend.
	LabelX float64
}

// series is a line in a chart's units.
type series struct {
	label, colour string
	points        []xy
}

// newChart fits the series, and 0, into a box.
func newChart(r *result, title string, origin, size xy, fit func(low, high float64) axis, all ...series) chart {
	var low, high float64
	for _, s := range all {
		for _, p := range s.points {
			low, high = min(low, p.Y), max(high, p.Y)
		}
	}
	vertical := fit(low, max(high, 1))
	x := func(hours float64) float64 { return round(size.X * min(hours/float64(r.Hours), 1)) }
	y := func(value float64) float64 { return round(size.Y * (1 - vertical.share(value))) }

	c := chart{Title: title, Origin: origin, Size: size, OutageX: x(r.killed.sent.Hours()), OutageWidth: x((r.restarted.sent - r.killed.sent).Hours())}
	for hour := 0; hour <= r.Hours; hour += (r.Hours + 11) / 12 {
		c.Hours = append(c.Hours, tick{x(float64(hour)), fmt.Sprint(hour, " h")})
	}
	for _, level := range vertical.levels {
		c.Levels = append(c.Levels, tick{y(level), strconv.FormatFloat(level, 'f', -1, 32)})
	}
	for i, s := range all {
		pixels := make([]xy, len(s.points))
		for j, p := range s.points {
			pixels[j] = xy{x(p.X), y(p.Y)}
		}
		c.Lines = append(c.Lines, line{s.label, s.colour, points(pixels), size.X - 45*float64(len(all)-1-i)})
	}
	return c
}

func round(pixels float64) float64 { return math.Round(10*pixels) / 10 }

// points writes pixels as SVG's attribute of that name.
func points(pixels []xy) string {
	pairs := make([]string, len(pixels))
	for i, p := range pixels {
		pairs[i] = fmt.Sprintf("%.1f,%.1f", p.X, p.Y)
	}
	return strings.Join(pairs, " ")
}
