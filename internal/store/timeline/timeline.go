// Package timeline keeps a key's stream time and its deadlines: the moments at which
// its windows close or expire and its timers fire. All of it is ordinary state, so it is
// undone, committed and restored with the rest.
package timeline

import (
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/store/changelog"
)

// The framework's stores. docs/architecture.md has their format.
const (
	// Heads has each key's stream time.
	Heads           = changelog.Internal + "time"
	streamDeadlines = changelog.Internal + "stream"
	// WallDeadlines has those on the wall clock.
	WallDeadlines = changelog.Internal + "wall"
	// WakeTimes has when each key next needs a turn.
	WakeTimes = changelog.Internal + "wake"
)

// AtOnce is the wake time of a key that has a deadline due in stream time, which
// must fire before its next record. The zero time is that of a key with no need
// of a turn.
var AtOnce = time.Time{}.Add(time.Second)

// Times must lie between these, so that they have a Unix time in nanoseconds.
var (
	earliest = time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)
	latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Check refuses a time out of range.
func Check(what string, t time.Time) error {
	if t.Before(earliest) || !t.Before(latest) {
		return fmt.Errorf("%s %s is not between the years %d and %d", what, t.Format(time.RFC3339), earliest.Year(), latest.Year())
	}
	return nil
}

// Stamp writes a time so that times sort as text.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

// head is all that most records need to read of their key's timeline.
type head struct {
	Stream time.Time `json:"stream,omitzero"`
	// NextStream and NextWall are the fields of the first deadlines. Seeking from
	// there also steps over what was deleted before them.
	NextStream string `json:"next_stream,omitempty"`
	NextWall   string `json:"next_wall,omitempty"`
	// Pending is set while the key has entries of that store.
	Pending bool `json:"pending,omitempty"`
}

func (h *head) next(wall bool) *string {
	if wall {
		return &h.NextWall
	}
	return &h.NextStream
}

func (h head) wake() time.Time {
	switch {
	case h.NextStream != "" && !parse(h.NextStream).At.After(h.Stream):
		return AtOnce
	case h.NextWall != "":
		return parse(h.NextWall).At
	}
	return time.Time{}
}

// edit changes the head, and keeps the key's wake time in step.
func edit(c *call.Call, change func(*head) error) error {
	c.Moment.Lock()
	defer c.Moment.Unlock()
	stored := call.State[head]{Call: c, Name: Heads}
	old, _ := stored.Get("")
	h := old
	if h.Pending && !c.Replayed {
		if err := forgetPending(c, &h); err != nil {
			return err
		}
	}
	if err := change(&h); err != nil || h == old {
		return err
	}
	if wake := h.wake(); !wake.Equal(old.wake()) {
		c.Moment.Wake = &wake
		if err := putOrDelete(call.State[time.Time]{Call: c, Name: WakeTimes}, wake); err != nil {
			return err
		}
	}
	return putOrDelete(stored, h)
}

func putOrDelete[V comparable](s call.State[V], value V) error {
	if value == *new(V) {
		return s.Delete("")
	}
	return s.Put("", value)
}

// Observe gives the call its event time, and moves its key's stream time up to that.
// The deadlines on the way must have fired.
func Observe(c *call.Call, event time.Time) error {
	event = event.UTC()
	if c.Moment.Event = event; c.Record.Key == nil {
		return nil
	}
	return edit(c, func(h *head) error {
		if event.After(h.Stream) {
			h.Stream = event
		}
		return nil
	})
}

// Now is the stream time of the call's key, or zero if it has none.
func Now(c *call.Call) time.Time {
	h, _ := call.State[head]{Call: c, Name: Heads}.Get("")
	return h.Stream
}

// Wakes reports each key that will need a turn without a record.
func Wakes(in store.Store, report func(key string, at time.Time)) error {
	return in.Each(WakeTimes, func(k store.Key, v store.Value) error {
		var at time.Time
		if err := at.UnmarshalJSON(v.Data); err != nil {
			return fmt.Errorf("entry %.100q: %w", k.Bytes(), err)
		}
		report(k.Record, at)
		return nil
	})
}
