package simulator

import (
	"iter"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"
)

const (
	// Interval is the time from one round of sentences to the next.
	Interval = 2 * time.Second
	// A lap bears away from close-hauled to a run, and the next is on the other tack.
	lap     = 10 * time.Minute
	radians = math.Pi / 180
)

// start is late in the evening, so that a long sail crosses midnight.
var start = time.Date(2026, time.June, 20, 22, 0, 0, 0, time.UTC)

// Sail is a boat that tries every point of sail, over and over, while a westerly
// builds from 6 to 18 knots. The same Sail always gives the same log.
type Sail struct {
	Seed     uint64
	Duration time.Duration
}

// BestSpeed is the imagined boat's polar: its speed in knots when sailed
// perfectly, at a true wind angle of 0 to 180 degrees.
func BestSpeed(windKnots, angle float64) float64 {
	const hullSpeed = 8.6
	pointing := 1 - math.Exp(-max(angle-22, 0)/17)
	running := 1 - 0.42*math.Pow(max(angle-95, 0)/85, 2)
	return hullSpeed * pointing * (1 - math.Exp(-running*windKnots/6.5))
}

// moment is what the instruments know. Angles are in degrees and speeds in knots.
type moment struct {
	time                         time.Time
	latitude, longitude          float64
	heading, knots               float64
	apparentAngle, apparentKnots float64
}

func (s Sail) moments() iter.Seq[moment] {
	return func(yield func(moment) bool) {
		random := rand.New(rand.NewPCG(s.Seed, 0))
		// The open Baltic, east of Gotland.
		m, gust := moment{latitude: 57.3, longitude: 19.7}, 0.0
		for elapsed := time.Duration(0); elapsed < s.Duration; elapsed += Interval {
			gust = 0.8*gust + 0.3*random.NormFloat64()
			wind := 5.6 + 12.8*float64(elapsed)/float64(s.Duration) + gust
			angle := min(36+149*float64(elapsed%lap)/float64(lap), 180)
			trim := 1 - math.Abs(0.04*random.NormFloat64())
			m.time, m.knots = start.Add(elapsed), trim*BestSpeed(wind, angle)
			if elapsed/lap%2 == 1 {
				angle = -angle
			}
			felt := cmplx.Rect(wind, angle*radians) + complex(m.knots, 0)
			m.apparentKnots, m.apparentAngle = cmplx.Abs(felt), compass(cmplx.Phase(felt)/radians+0.7*random.NormFloat64())
			m.heading = compass(270 - angle)

			// A nautical mile is a minute of latitude.
			run := cmplx.Rect(m.knots*Interval.Hours()/60, m.heading*radians)
			m.latitude += real(run)
			m.longitude += imag(run) / math.Cos(m.latitude*radians)
			if !yield(m) {
				return
			}
		}
	}
}

func compass(degrees float64) float64 { return math.Mod(degrees+360, 360) }
