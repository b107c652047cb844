package polar

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Diagram is a whole polar: the latest cell of each bin that has samples.
type Diagram map[Bin]Cell

// File is one form of a diagram.
type File struct {
	Name, ContentType string
	Write             func(Diagram, io.Writer) error
}

// Files lists the forms of a diagram: plots, the table, and the cells with their samples.
func Files() []File {
	return []File{
		{"polar.svg", "image/svg+xml", func(d Diagram, w io.Writer) error { return d.draw(w, "svg") }},
		{"polar.png", "image/png", func(d Diagram, w io.Writer) error { return d.draw(w, "png") }},
		{"polar.pol", "text/plain; charset=utf-8", Diagram.WriteTable},
		{"polar.json", "application/json", func(d Diagram, w io.Writer) error { return json.NewEncoder(w).Encode(d.cells()) }},
	}
}

// Samples counts the samples of all bins.
func (d Diagram) Samples() (n int) {
	for _, c := range d {
		n += c.Samples
	}
	return n
}

// WriteTable writes the .pol form: angles down, wind speeds across, and tabs between.
// A thin bin is empty, and a row or column of nothing else is left out.
func (d Diagram) WriteTable(w io.Writer) error {
	winds, angles := d.axes()
	var table strings.Builder
	table.WriteString(`TWA\TWS`)
	for _, wind := range winds {
		fmt.Fprintf(&table, "\t%d", wind)
	}
	for _, angle := range angles {
		fmt.Fprintf(&table, "\n%d", angle)
		for _, wind := range winds {
			table.WriteByte('\t')
			if knots := d[Bin{wind, angle}].Knots; knots > 0 {
				fmt.Fprintf(&table, "%.1f", knots)
			}
		}
	}
	_, err := fmt.Fprintln(w, table.String())
	return err
}

// axes returns the wind speeds and the angles at which some bin has a speed, in order.
func (d Diagram) axes() (winds, angles []int) {
	for _, c := range d {
		if c.Knots > 0 {
			winds, angles = append(winds, c.WindKnots), append(angles, c.Angle)
		}
	}
	slices.Sort(winds)
	slices.Sort(angles)
	return slices.Compact(winds), slices.Compact(angles)
}

// cells is never nil, which JSON would write as null.
func (d Diagram) cells() []Cell {
	cells := slices.AppendSeq([]Cell{}, maps.Values(d))
	slices.SortFunc(cells, func(a, b Cell) int { return cmp.Or(a.WindKnots-b.WindKnots, a.Angle-b.Angle) })
	return cells
}
