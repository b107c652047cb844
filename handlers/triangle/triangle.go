package triangle

import "time"

// Triangle is the result for the minute from Start. It depends on the positions alone,
// so every run over them gives the same bytes.
type Triangle struct {
	ID     string    `json:"triangle"`
	Start  time.Time `json:"start"`
	Status Status    `json:"status"`
	// Corners are the vertices that reported, in the order A, B, C, and Missing the others.
	Corners []Corner `json:"vertices"`
	Missing []Vertex `json:"missing,omitempty"`
	// Shape is nil if a vertex is missing.
	Shape *Shape `json:"shape,omitempty"`
	// Strain is nil unless the status is Complete.
	Strain *Strain `json:"strain,omitempty"`
}

// Status says how much of a [Triangle] is known.
type Status string

const (
	// Complete has a shape and a strain. The first one is the reference for all strains.
	Complete Status = "complete"
	// Incomplete lacks a vertex.
	Incomplete Status = "incomplete"
	// Degenerate is too flat to be the reference, while there is none yet.
	Degenerate Status = "degenerate"
)

// Corner is the mean of one vertex over a minute.
type Corner struct {
	Vertex Vertex `json:"vertex"`
	Point
	// Samples is how many positions it is the mean of.
	Samples int `json:"samples"`
}

// assemble returns a minute's triangle, without its strain.
func assemble(id string, start time.Time, sums [3]sum) Triangle {
	t := Triangle{ID: id, Start: start, Status: Incomplete}
	for i, vertex := range Vertices() {
		if sums[i].Samples == 0 {
			t.Missing = append(t.Missing, vertex)
		} else {
			t.Corners = append(t.Corners, Corner{vertex, sums[i].mean(), sums[i].Samples})
		}
	}
	if t.Missing == nil {
		t.Status, t.Shape = Complete, shapeOf(t.Corners[0].Point, t.Corners[1].Point, t.Corners[2].Point)
	}
	return t
}
