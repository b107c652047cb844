package polar

import (
	"maps"
	"math"
	"slices"
)

const (
	// Percentile picks the speed of a boat that is sailed well, but not of its best surf.
	Percentile = 90
	// MinSamples is how many a bin needs to have a speed.
	MinSamples = 10
)

// histogram counts samples by boat speed, in tenths of a knot. Unlike a sketch, it
// is the same whatever order they come in.
type histogram map[int]int

// with returns a copy that has one more sample.
func (h histogram) with(knots float64) histogram {
	next := make(histogram, len(h)+1)
	maps.Copy(next, h)
	next[int(math.Round(knots*10))]++
	return next
}

// cell takes the percentile by nearest rank.
func (h histogram) cell(bin Bin) Cell {
	c := Cell{Bin: bin}
	for _, n := range h {
		c.Samples += n
	}
	if c.Samples < MinSamples {
		return c
	}
	seen := 0
	for _, tenths := range slices.Sorted(maps.Keys(h)) {
		if seen += h[tenths]; seen*100 >= c.Samples*Percentile {
			c.Knots = float64(tenths) / 10
			break
		}
	}
	return c
}
