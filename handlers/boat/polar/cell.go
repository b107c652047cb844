package polar

import (
	"fmt"
	"math"

	"github.com/headwater/headwater/handlers/boat"
)

// The bins are centred on multiples of their step.
const (
	windStep, minWind, maxWind = 2, 2, 60
	// Closer to the wind than minAngle, a boat is motoring or tacking.
	angleStep, minAngle, maxAngle = 10, 30, 180
)

// Bin is a range of true winds, named for its middle. Both tacks are folded together.
type Bin struct {
	WindKnots int `json:"wind_knots"`
	// Angle is in degrees off the bow.
	Angle int `json:"angle"`
}

// binOf takes an angle clockwise from the bow.
func binOf(angle, knots float64) Bin {
	nearest := func(value float64, step int) int { return int(math.Round(value/float64(step))) * step }
	return Bin{WindKnots: nearest(knots, windStep), Angle: nearest(min(angle, 360-angle), angleStep)}
}

func (b Bin) inPolar() bool {
	return b.WindKnots%windStep == 0 && b.WindKnots >= minWind && b.WindKnots <= maxWind &&
		b.Angle%angleStep == 0 && b.Angle >= minAngle && b.Angle <= maxAngle
}

func (b Bin) key() string { return fmt.Sprintf("%d/%d", b.WindKnots, b.Angle) }

// Cell is what is known of one bin, and a record of [Topic].
type Cell struct {
	Bin
	Samples int `json:"samples"`
	// Knots is the boat's speed at the [Percentile], or 0 with fewer than [MinSamples].
	Knots float64 `json:"knots,omitempty"`
}

// Validate refuses a cell that the polar cannot have, which bounds a [Diagram].
func (c Cell) Validate() error {
	if !c.inPolar() || c.Knots < 0 || c.Knots > boat.MaxBoatKnots {
		return fmt.Errorf("%+v is not a cell of the polar", c)
	}
	return nil
}
