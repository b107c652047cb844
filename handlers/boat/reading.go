package boat

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// Faster readings are an instrument's way to say that it has none, such as 999.9.
const (
	MaxWindKnots = 250
	MaxBoatKnots = 100
)

// Reading is a [Wind], a [Speed] or a [Fix].
type Reading interface {
	// Validate reports the fields that are missing or out of range.
	Validate() error
	reading()
}

func (Wind) reading()  {}
func (Speed) reading() {}
func (Fix) reading()   {}

// Reference says whether a wind includes that of the boat's own motion.
type Reference string

// The references of a [Wind].
const (
	Apparent Reference = "apparent"
	True     Reference = "true"
)

// Wind is a record of [WindTopic].
type Wind struct {
	Origin
	Reference Reference `json:"reference"`
	// Angle is where the wind comes from, in degrees clockwise from the bow.
	Angle float64 `json:"angle"`
	Knots float64 `json:"knots"`
	// BoatKnots is the speed through the water at that moment, or nil if unknown.
	// Only the reader sees wind and speed in their true order, so it joins them.
	BoatKnots *float64 `json:"boat_knots,omitempty"`
}

// Speed is a record of [SpeedTopic]: the speed through the water, negative astern.
type Speed struct {
	Origin
	Knots float64 `json:"knots"`
}

// Fix is a record of [GPSTopic].
type Fix struct {
	Origin
	// Latitude and Longitude are in degrees, positive to the north and east.
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
	// Knots and Course, in degrees true, are over the ground, and nil if unknown.
	Knots  *float64 `json:"knots,omitempty"`
	Course *float64 `json:"course,omitempty"`
}

// Validate implements [Reading].
func (w Wind) Validate() error {
	if w.Reference != Apparent && w.Reference != True {
		return fmt.Errorf("reference must be %q or %q", Apparent, True)
	}
	return errors.Join(w.validate(), within("angle", &w.Angle, 0, 360), within("knots", &w.Knots, 0, MaxWindKnots),
		within("boat_knots", w.BoatKnots, -MaxBoatKnots, MaxBoatKnots))
}

// Validate implements [Reading].
func (s Speed) Validate() error {
	return errors.Join(s.validate(), within("knots", &s.Knots, -MaxBoatKnots, MaxBoatKnots))
}

// Validate implements [Reading].
func (f Fix) Validate() error {
	return errors.Join(f.validate(), within("latitude", &f.Latitude, -90, 90), within("longitude", &f.Longitude, -180, 180),
		within("knots", f.Knots, 0, MaxBoatKnots), within("course", f.Course, 0, 360))
}

func within(name string, value *float64, low, high float64) error {
	switch {
	case value == nil:
		return nil
	case math.IsNaN(*value):
		return fmt.Errorf("%s is missing", name)
	case *value < low || *value > high:
		return fmt.Errorf("%s is %v, not between %v and %v", name, *value, low, high)
	}
	return nil
}

// UnmarshalJSON leaves a missing number NaN, so that it cannot pass for 0.
func (w *Wind) UnmarshalJSON(data []byte) error {
	type plain Wind
	*w = Wind{Angle: math.NaN(), Knots: math.NaN()}
	return json.Unmarshal(data, (*plain)(w))
}

// UnmarshalJSON leaves a missing number NaN, so that it cannot pass for 0.
func (s *Speed) UnmarshalJSON(data []byte) error {
	type plain Speed
	*s = Speed{Knots: math.NaN()}
	return json.Unmarshal(data, (*plain)(s))
}

// UnmarshalJSON leaves a missing number NaN, so that it cannot pass for 0.
func (f *Fix) UnmarshalJSON(data []byte) error {
	type plain Fix
	*f = Fix{Latitude: math.NaN(), Longitude: math.NaN()}
	return json.Unmarshal(data, (*plain)(f))
}
