package partition

import (
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/process/timeline"
)

// maxRinging is how much of the room in flight alarms may take. The rest is for records,
// however many timers are due.
const maxRinging = MaxInFlight / 4

// Alarms are the times at which a partition's keys need a tick.
type Alarms struct {
	queue clock.Queue[string]
	// ringing has the keys whose tick is queued. It comes after whatever would set their time,
	// and ends by saying when to wake next.
	ringing map[string]bool
}

// The queue has times between these. The first stands for [timeline.AtOnce].
var atOnce, lastAlarm = time.Unix(0, 0), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// NewAlarms returns an empty set.
func NewAlarms() *Alarms { return &Alarms{ringing: map[string]bool{}} }

// Set replaces a key's wake time, which is zero for none.
func (a *Alarms) Set(key string, at time.Time) {
	switch {
	case a.ringing[key]:
	case at.IsZero():
		a.queue.Set(key, at)
	case at.Equal(timeline.AtOnce):
		a.queue.Set(key, atOnce)
	default:
		a.queue.Set(key, later(earlier(at.Round(0), lastAlarm), atOnce.Add(1)))
	}
}

// ring notes that the key's tick is queued.
func (a *Alarms) ring(key string) {
	a.Set(key, time.Time{})
	a.ringing[key] = true
}

// next has a zero time unless an alarm could ring.
func (a *Alarms) next() (key string, at time.Time) {
	if a == nil {
		return "", at
	}
	switch key, at := a.queue.First(); {
	case at.Equal(atOnce):
		return key, timeline.AtOnce
	case len(a.ringing) < maxRinging:
		return key, at
	}
	return "", at
}
