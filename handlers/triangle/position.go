package triangle

import (
	"cmp"
	"errors"
	"time"

	"github.com/headwater/headwater/codec"
)

// Position is one measurement of one vertex, as a monitor sends it.
type Position struct {
	Triangle string    `json:"triangle"`
	Vertex   Vertex    `json:"vertex"`
	Time     time.Time `json:"time"`
	Point
}

// Key is the key that its record must have, such as "bridge/A".
func (p Position) Key() string { return p.Triangle + "/" + string(p.Vertex) }

// EventTime is the time of measurement.
func (p Position) EventTime() time.Time { return p.Time }

// Validate reports the first field that is missing or out of range.
func (p Position) Validate() error {
	if p.Time.IsZero() {
		return errors.New("time is missing")
	}
	return cmp.Or(validateID(p.Triangle), p.Vertex.Validate(), p.validate())
}

// UnmarshalJSON leaves a missing coordinate for Validate to find, rather than 0.
func (p *Position) UnmarshalJSON(data []byte) error {
	type position Position
	*p = Position{Point: absent}
	return codec.Decode(data, (*position)(p))
}

// positionRecord is a position as the smoother gets it.
type positionRecord struct {
	Position Position  `kafka:"payload"`
	Key      string    `kafka:"key"`
	Stored   time.Time `kafka:"timestamp"`
}

// Validate goes by the time at which the record was stored, so that the verdict is the
// same after waiting in a backlog.
func (r positionRecord) Validate() error {
	clock := time.Now()
	if r.Stored.Unix() > 0 && r.Stored.Before(clock) {
		clock = r.Stored
	}
	return cmp.Or(validateKey(r.Key, r.Position.Key()), validateNotAhead(r.Position.Time, clock))
}
