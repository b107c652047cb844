// Package timeline keeps a key's stream time and its appointments: the moments at which
// its windows close or expire and its timers fire. All of it is ordinary state on the
// shelf, so it is undone, committed and restored with the rest.
//
// It may import call, changelog, clock and shelf.
package timeline

import (
	"cmp"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/changelog"
)

// The framework's stores. docs/architecture.md has their format.
const (
	heads          = changelog.Internal + "time"
	streamBookings = changelog.Internal + "stream"
	wallBookings   = changelog.Internal + "wall"
	wakes          = changelog.Internal + "wake"
)

// AtOnce is the wake time of a key that has an appointment due in stream time, which
// must be kept before its next record. The zero time is that of a key with no need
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
	// NextStream and NextWall are the fields of the first appointments. Seeking from
	// there also steps over what was deleted before them.
	NextStream string `json:"next_stream,omitempty"`
	NextWall   string `json:"next_wall,omitempty"`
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
	stored := call.Shelved[head]{Call: c, Store: heads}
	old, _ := stored.Get("")
	h := old
	if err := change(&h); err != nil || h == old {
		return err
	}
	if wake := h.wake(); !wake.Equal(old.wake()) {
		c.Moment.Wake = &wake
		if err := putOrDelete(call.Shelved[time.Time]{Call: c, Store: wakes}, wake); err != nil {
			return err
		}
	}
	return putOrDelete(stored, h)
}

func putOrDelete[V comparable](s call.Shelved[V], value V) error {
	if value == *new(V) {
		return s.Delete("")
	}
	return s.Put("", value)
}

// Observe gives the call its event time, and moves its key's stream time up to that.
// The appointments on the way must have been kept.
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
	h, _ := call.Shelved[head]{Call: c, Store: heads}.Get("")
	return h.Stream
}

// Wakes reports each key that will need a turn without a record.
func Wakes(on *shelf.Shelf, report func(key string, at time.Time)) error {
	from := changelog.Prefix(wakes)
	for to := changelog.After(from); from != to; {
		page, next, err := on.Page(from, to, 1000)
		if err != nil {
			return err
		}
		for _, e := range page {
			var at time.Time
			key, err := changelog.ParseKey(e.Key)
			if err := cmp.Or(err, at.UnmarshalJSON(e.Value)); err != nil {
				return fmt.Errorf("entry %.100q: %w", e.Key, err)
			}
			report(key.Record, at)
		}
		from = next
	}
	return nil
}
