package kongo

import "math"

// Class is the range of temperatures at which goods must be kept.
type Class string

// The temperature classes.
const (
	Frozen  Class = "frozen"
	Cold    Class = "cold"
	Cool    Class = "cool"
	Room    Class = "room"
	Ambient Class = "ambient"
)

// celsius holds each class's bounds, which are themselves allowed.
var celsius = map[Class]struct{ lowest, highest float64 }{
	Frozen:  {math.Inf(-1), -20},
	Cold:    {2, 8},
	Cool:    {8, 15},
	Room:    {15, 25},
	Ambient: {1, 30},
}

// Allows reports whether goods of this class may be kept at that many °C.
func (c Class) Allows(degrees float64) bool {
	bounds := celsius[c]
	return bounds.lowest <= degrees && degrees <= bounds.highest
}

func (c Class) known() bool {
	_, ok := celsius[c]
	return ok
}
