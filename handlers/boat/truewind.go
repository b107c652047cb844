package boat

import "math"

const radians = math.Pi / 180

// TrueWind takes the boat's own motion out of an apparent wind, and returns the
// wind over the water: its angle clockwise from the bow, and its speed. It
// reports false unless the reading is apparent and has the boat's speed.
func (w Wind) TrueWind() (angle, knots float64, ok bool) {
	if w.Reference != Apparent || w.BoatKnots == nil {
		return 0, 0, false
	}
	sin, cos := math.Sincos(w.Angle * radians)
	abeam, ahead := w.Knots*sin, w.Knots*cos-*w.BoatKnots
	return math.Mod(math.Atan2(abeam, ahead)/radians+360, 360), math.Hypot(abeam, ahead), true
}
