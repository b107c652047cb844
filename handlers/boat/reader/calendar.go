package reader

import (
	"time"

	"github.com/headwater/headwater/handlers/boat/nmea"
)

const (
	oneDay = 24 * time.Hour
	// straggle is how far one instrument's time may trail another's without turning
	// the calendar back.
	straggle = time.Minute
)

// calendar follows the times that sentences tell.
type calendar struct{ latest time.Time }

// observe returns the stamp's time. One without a date gets the day that puts it
// nearest to the latest time, which carries it over midnight in either direction.
func (c *calendar) observe(s nmea.Stamp) time.Time {
	t := s.Day.Add(s.OfDay)
	if s.Day.IsZero() {
		t = c.latest.Add(-s.OfDay).Round(oneDay).Add(s.OfDay)
	}
	if t.After(c.latest) || c.latest.Sub(t) > straggle {
		c.latest = t
	}
	return t
}
