package timeline

import (
	"errors"
	"time"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Idling stands for the store in the deadline that [Idle] schedules, and holds its time. The ID
// and the field are the name of the windows.
const Idling = changelog.Internal + "idle"

// Idle makes sure that a store's deadline for a silent key is no earlier than at. If it has to be
// moved, it goes slack further.
func Idle(c *call.Call, name string, at time.Time, slack time.Duration) error {
	times := times(c, Idling)
	old, exists := times.Get(name)
	if exists && !old.Before(at) {
		return nil
	}
	next := Deadline{Wall: true, At: at.Add(slack).UTC(), Store: Idling, ID: name}
	next.At = Resume(c, next)
	if err := times.Put(name, next.At); err != nil || !exists {
		return errors.Join(err, Schedule(c, next))
	}
	return Move(c, Deadline{Wall: true, At: old, Store: Idling, ID: name}, next)
}

// fireIdle closes the windows or ends the entries that an idle deadline is for, if they are still declared.
func fireIdle(c *call.Call, a Deadline) error {
	switch store := c.Listener().Store(a.ID); {
	case store == nil || c.Listener().InTimeOrder():
	case store.Idle != nil:
		return store.Idle(c)
	case store.Expiry > 0:
		return expireAll(c, store, a.At)
	}
	return nil
}
