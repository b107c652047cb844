package boat_test

import (
	"fmt"

	"github.com/headwater/headwater/handlers/boat"
)

func ExampleWind_TrueWind() {
	// At 6 knots, a wind that feels abeam to port really comes from further aft.
	felt := boat.Wind{Reference: boat.Apparent, Angle: 270, Knots: 8, BoatKnots: new(6.0)}
	angle, knots, _ := felt.TrueWind()
	fmt.Printf("%.1f knots from %.1f°\n", knots, angle)
	// Output: 10.0 knots from 233.1°
}
