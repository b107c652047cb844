package polar

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	plotWidth, plotHeight vg.Length = 460, 620
	// rim is the room around the outer ring, for the angles.
	rim vg.Length = 30
)

var (
	gridStyle = draw.LineStyle{Color: color.Gray{Y: 215}, Width: 0.6}
	textStyle = text.Style{
		Color: color.Gray{Y: 70}, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11},
		XAlign: text.XCenter, YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
)

// draw writes the plot in one of gonum's formats: the wind blows from the top, and
// the distance from the centre is the boat's speed.
func (d Diagram) draw(w io.Writer, format string) error {
	p := plot.New()
	p.HideAxes()
	p.Title.Text = fmt.Sprintf("Boat speed in knots by true wind angle\n%dth percentile of %s samples", Percentile, humanize.Comma(int64(d.Samples())))
	p.Title.TextStyle.Font, p.Legend.TextStyle.Font = font.From(textStyle.Font, 13), textStyle.Font
	p.Legend.Top, p.Legend.XOffs, p.Legend.YOffs, p.Legend.Padding = true, -10, -10, 2

	g := grid{knots: 1}
	for _, c := range d {
		g.knots = max(g.knots, math.Ceil(c.Knots))
	}
	p.Add(g)
	winds, _ := d.axes()
	if len(winds) == 0 {
		p.Title.Text += fmt.Sprintf("\nNo bin has %d samples yet", MinSamples)
	} else {
		p.Legend.Add("True wind")
	}
	colours := palette.Rainbow(max(len(winds), 2), 0.72, palette.Red, 0.85, 0.8, 1).Colors()
	for i, wind := range winds {
		c := curve{grid: g, diagram: d, wind: wind, style: draw.LineStyle{Color: colours[i], Width: 1.6}}
		p.Add(c)
		// The space is room for a browser that has to use a wider font.
		p.Legend.Add(fmt.Sprintf("%d kn ", wind), c)
	}
	picture, err := p.WriterTo(plotWidth, plotHeight, format)
	if err != nil {
		return err
	}
	_, err = picture.WriteTo(w)
	return err
}

// grid is the half circle of rings and spokes, since gonum has no polar axes.
type grid struct {
	// knots is the outer ring's speed.
	knots float64
}

// at returns the place of a speed and angle, moved outwards by beyond.
func (g grid) at(c draw.Canvas, angle int, knots float64, beyond vg.Length) vg.Point {
	radius := (c.Size().Y/2-rim)*vg.Length(knots/g.knots) + beyond
	sin, cos := math.Sincos(float64(angle) * math.Pi / 180)
	return vg.Point{X: c.Min.X + rim + radius*vg.Length(sin), Y: c.Center().Y + radius*vg.Length(cos)}
}

// Plot implements plot.Plotter.
func (g grid) Plot(c draw.Canvas, _ *plot.Plot) {
	for angle := 0; angle <= maxAngle; angle += 30 {
		c.StrokeLines(gridStyle, []vg.Point{g.at(c, angle, 0, 0), g.at(c, angle, g.knots, 0)})
		c.FillText(textStyle, g.at(c, angle, g.knots, rim*0.55), fmt.Sprintf("%d°", angle))
	}
	for knots := g.knots; knots > 0; knots -= math.Ceil(g.knots / 10) {
		var ring []vg.Point
		for angle := 0; angle <= maxAngle; angle += 2 {
			ring = append(ring, g.at(c, angle, knots, 0))
		}
		c.StrokeLines(gridStyle, ring)
		c.FillText(textStyle, ring[0].Sub(vg.Point{X: 12}), fmt.Sprint(knots))
	}
}

// curve is the cells of one wind speed. A thin bin leaves a gap in it.
type curve struct {
	grid    grid
	diagram Diagram
	wind    int
	style   draw.LineStyle
}

// Plot implements plot.Plotter.
func (v curve) Plot(c draw.Canvas, _ *plot.Plot) {
	for angle := minAngle; angle <= maxAngle; angle += angleStep {
		knots := v.diagram[Bin{v.wind, angle}].Knots
		if knots == 0 {
			continue
		}
		here := v.grid.at(c, angle, knots, 0)
		c.DrawGlyph(draw.GlyphStyle{Color: v.style.Color, Radius: 2.2, Shape: draw.CircleGlyph{}}, here)
		if next := v.diagram[Bin{v.wind, angle + angleStep}].Knots; next > 0 {
			c.StrokeLines(v.style, []vg.Point{here, v.grid.at(c, angle+angleStep, next, 0)})
		}
	}
}

// Thumbnail implements plot.Thumbnailer.
func (v curve) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(v.style, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
}
