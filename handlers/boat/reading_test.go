package boat_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/headwater/headwater/handlers/boat"
)

func validate[T boat.Reading](text string) error {
	var reading T
	if err := json.Unmarshal([]byte(text), &reading); err != nil {
		return err
	}
	return reading.Validate()
}

func TestMissingFieldIsNamedAndNeverTakenForZero(t *testing.T) {
	const origin = `{"time":"2026-06-20T22:00:00Z","source":"s","seq":1`
	for _, c := range []struct {
		validate   func(string) error
		text, want string
	}{
		{validate[boat.Speed], origin + `,"knots":0}`, ""},
		{validate[boat.Speed], origin + `}`, "knots is missing"},
		{validate[boat.Speed], origin + `,"knots":null}`, "knots is missing"},
		{validate[boat.Speed], `{"knots":1}`, "time is missing"},
		{validate[boat.Wind], origin + `,"reference":"true","angle":0,"knots":0}`, ""},
		{validate[boat.Wind], origin + `,"reference":"true","knots":3}`, "angle is missing"},
		{validate[boat.Wind], origin + `,"angle":1,"knots":3}`, "reference must be"},
		{validate[boat.Fix], origin + `,"latitude":0,"longitude":0}`, ""},
		{validate[boat.Fix], origin + `,"latitude":0}`, "longitude is missing"},
		{validate[boat.Fix], origin + `,"latitude":91,"longitude":0}`, "latitude is 91"},
	} {
		if err := c.validate(c.text); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestTrueWindTakesOutTheBoatsMotion(t *testing.T) {
	for _, c := range []struct{ angle, knots, boat, wantAngle, wantKnots float64 }{
		{0, 15, 5, 0, 10},
		{0, 2, 5, 180, 3},
		{180, 4, 6, 180, 10},
		{90, 5, 5, 135, 5 * math.Sqrt2},
		{315, 5 * math.Sqrt2, 5, 270, 5},
		{40, 9, 0, 40, 9},
	} {
		angle, knots, ok := boat.Wind{Reference: boat.Apparent, Angle: c.angle, Knots: c.knots, BoatKnots: &c.boat}.TrueWind()
		if !ok || math.Abs(angle-c.wantAngle) > 1e-9 || math.Abs(knots-c.wantKnots) > 1e-9 {
			t.Errorf("%+v: got %v knots from %v°", c, knots, angle)
		}
	}
	for _, w := range []boat.Wind{{Reference: boat.Apparent, Knots: 5}, {Reference: boat.True, Knots: 5, BoatKnots: new(3.0)}} {
		if _, _, ok := w.TrueWind(); ok {
			t.Errorf("%+v gave a true wind", w)
		}
	}
}
