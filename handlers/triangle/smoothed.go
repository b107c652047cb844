package triangle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/headwater/headwater/codec"
)

// Smoothed is the mean of one vertex over the [Smoothing] span from Start. Its record's
// key is the triangle.
type Smoothed struct {
	Triangle string    `json:"triangle"`
	Vertex   Vertex    `json:"vertex"`
	Start    time.Time `json:"start"`
	Point
	// Samples is how many positions it is the mean of.
	Samples int `json:"samples"`
}

// maxSamples keeps a minute's count from overflowing.
const maxSamples = 100_000_000

// EventTime is the start of the span, which lies in the same minute as all of it.
func (s Smoothed) EventTime() time.Time { return s.Start }

// Validate reports the first field that is missing or out of range.
func (s Smoothed) Validate() error {
	if s.Start.IsZero() || !s.Start.Truncate(Smoothing).Equal(s.Start) {
		return fmt.Errorf("start is missing, or not a multiple of %s", Smoothing)
	} else if s.Samples < 1 || s.Samples > maxSamples {
		return fmt.Errorf("samples must be from 1 to %d, not %d", maxSamples, s.Samples)
	}
	return cmp.Or(validateID(s.Triangle), s.Vertex.Validate(), s.validate())
}

// UnmarshalJSON leaves a missing coordinate for Validate to find, rather than 0.
func (s *Smoothed) UnmarshalJSON(data []byte) error {
	type smoothed Smoothed
	*s = Smoothed{Point: absent}
	return codec.Decode(data, (*smoothed)(s))
}

// smoothedRecord is a smoothed vertex as the joiner gets it.
type smoothedRecord struct {
	Smoothed Smoothed  `kafka:"payload"`
	Key      string    `kafka:"key"`
	Emitted  time.Time `kafka:"header=emitted-at"`
}

func (r smoothedRecord) Validate() error {
	return cmp.Or(validateKey(r.Key, r.Smoothed.Triangle), validateNotAhead(r.Smoothed.Start, time.Now()))
}
