package demo

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"slices"
)

//go:embed picture.svg.tmpl
var pictureTemplate string

// picture is what the template draws.
type picture struct {
	Title, Subtitle string
	Plan            plan
	Charts          []chart
}

const blue, orange, green, grey = "#2563eb", "#ea580c", "#15803d", "#334155"

func draw(r *result) error {
	box := func(row int) xy { return xy{560, 100 + 150*float64(row)} }
	size := xy{510, 96}
	travel, saturation := r.delaySeries()
	p := picture{
		Title: fmt.Sprintf("A triangle over %d h, replayed at %d times its speed", r.Hours, r.Speed),
		Subtitle: fmt.Sprintf("%d smoothed vertices and %d triangles. Shaded: no replica ran, after a SIGKILL. The next one cleared a backlog of %.0f minutes in %.1f s.",
			len(r.smoothed), len(r.triangles), r.restarted.lag.Minutes(), r.catchUp().Seconds()),
		Plan: newPlan(r.triangles, 430),
		Charts: []chart{
			newChart(r, "Strain against the first triangle, %", box(0), size, linear, r.strainSeries()...),
			newChart(r, "Lag behind the monitors, minutes of stream time", box(1), size, linear, r.lagSeries()),
			newChart(r, "Travel time, ms: each minute's longest", box(2), size, logarithmic, travel),
			newChart(r, "Saturation time, ms: the mean of each quarter hour", box(3), size, logarithmic, saturation),
		},
	}
	var svg bytes.Buffer
	if err := template.Must(template.New("").Parse(pictureTemplate)).Execute(&svg, p); err != nil {
		return err
	}
	return os.WriteFile(r.Picture, svg.Bytes(), 0o644)
}

func (r *result) strainSeries() []series {
	all := []series{{label: "AB", colour: blue}, {label: "BC", colour: orange}, {label: "CA", colour: green}, {label: "area", colour: grey}}
	for _, t := range r.triangles {
		for i, strain := range []float64{t.Strain.AB, t.Strain.BC, t.Strain.CA, t.Strain.Area} {
			all[i].points = append(all[i].points, xy{t.Start.Sub(dawn).Hours(), 100 * strain})
		}
	}
	return all
}

func (r *result) lagSeries() series {
	lag := series{colour: blue}
	for _, s := range r.samples {
		lag.points = append(lag.points, xy{s.sent.Hours(), s.lag.Minutes()})
	}
	return lag
}

// delaySeries averages saturation, since a fast replay fits whole minutes into one
// commit: each takes either no time or a commit interval.
func (r *result) delaySeries() (travel, saturation series) {
	travel.colour, saturation.colour = blue, blue
	for quarter := range slices.Chunk(r.delays, 15) {
		var seconds []float64
		for _, d := range quarter {
			travel.points = append(travel.points, xy{d.Start.Sub(dawn).Hours(), 1000 * slices.Max(d.Travel)})
			seconds = append(seconds, d.Saturation)
		}
		from := quarter[0].Start.Sub(dawn).Hours()
		saturation.points = append(saturation.points, xy{from, 1000 * mean(seconds)}, xy{from + 0.25, 1000 * mean(seconds)})
	}
	return travel, saturation
}
