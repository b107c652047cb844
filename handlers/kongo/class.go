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

// celsius returns a class's bounds, which are themselves allowed. They are equal for an unknown one.
func (c Class) celsius() (lowest, highest float64) {
	switch c {
	case Frozen:
		return math.Inf(-1), -20
	case Cold:
		return 2, 8
	case Cool:
		return 8, 15
	case Room:
		return 15, 25
	case Ambient:
		return 1, 30
	}
	return 0, 0
}

// Allows reports whether goods of this class may be kept at that many °C.
func (c Class) Allows(degrees float64) bool {
	lowest, highest := c.celsius()
	return lowest <= degrees && degrees <= highest
}

func (c Class) known() bool {
	lowest, highest := c.celsius()
	return lowest < highest
}
