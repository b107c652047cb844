// Package timeline keeps a key's stream time and its deadlines: the moments at which
// its windows close or expire and its timers fire. All of it is ordinary state, so it is
// undone, committed and restored with the rest.
package timeline

import (
	"fmt"
	"strconv"
	"time"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// The framework's stores. docs/stored-formats.md has their format.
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

// Stamp writes a time so that times sort as text: in UTC, with nine decimals.
func Stamp(t time.Time) string { return string(appendStamp(make([]byte, 0, 32), t)) }

func appendStamp(to []byte, t time.Time) []byte {
	// The library is far quicker with this layout than with one of our own.
	to = t.UTC().AppendFormat(to, time.RFC3339)
	dot := len(to) - len("Z")
	to = strconv.AppendInt(to[:dot], 1e9+int64(t.Nanosecond()), 10)
	to[dot] = '.'
	return append(to, 'Z')
}

// head is all that most records need to read of their key's timeline.
type head struct {
	Stream time.Time `json:"stream,omitzero"`
	// NextStream and NextWall are the fields of the first deadlines. Seeking from
	// there also steps over what was deleted before them.
	NextStream string `json:"next_stream,omitempty"`
	NextWall   string `json:"next_wall,omitempty"`
	// Pending is set while the key has entries of that store.
	Pending bool `json:"pending,omitempty"`
	// streamAt and wallAt are the times in those fields.
	streamAt, wallAt time.Time
}

func (h *head) next(wall bool) string {
	if wall {
		return h.NextWall
	}
	return h.NextStream
}

func (h *head) setNext(wall bool, field string) {
	var at time.Time
	if field != "" {
		at = parse(field).At
	}
	if wall {
		h.NextWall, h.wallAt = field, at
	} else {
		h.NextStream, h.streamAt = field, at
	}
}

func (h *head) wake() time.Time {
	if h.NextStream != "" && !h.streamAt.After(h.Stream) {
		return AtOnce
	}
	return h.wallAt
}

// edit changes the head, and keeps the key's wake time in step.
func edit(c *call.Call, change func(head) (head, error)) (err error) {
	c.Times.Lock()
	defer c.Times.Unlock()
	old, _ := heads(c).Get("")
	h := old
	if h.Pending && !c.Muted {
		if h.Pending, err = false, forgetPending(c); err != nil {
			return err
		}
	}
	if h, err = change(h); err != nil {
		return err
	} else if h.NextStream == "" && !h.Stream.IsZero() && !c.Listener().KeepsStreamTime() {
		h.Stream = time.Time{}
	}
	if h == old {
		return nil
	} else if h.NextStream != old.NextStream && c.Listener().InTimeOrder() {
		c.Times.Deadline = new(h.streamAt)
	}
	if wake := h.wake(); !wake.Equal(old.wake()) {
		c.Times.Wake = new(wake)
		if err := putOrDelete(times(c, WakeTimes), wake); err != nil {
			return err
		}
	}
	return putOrDelete(heads(c), h)
}

func putOrDelete[V comparable](s call.State[V], value V) error {
	if value == *new(V) {
		return s.Delete("")
	}
	return s.Put("", value)
}

// Observe moves the stream time of the call's key up to the call's event time. The deadlines on the
// way must have fired.
func Observe(c *call.Call) error { return Advance(c, c.Times.Event) }

// Advance is [Observe] for any time. Deadlines that it passes fire after the call.
func Advance(c *call.Call, to time.Time) error {
	if c.Record.Key == nil || c.Listener().InTimeOrder() {
		return nil
	}
	return advance(c, to)
}

func advance(c *call.Call, to time.Time) error {
	return edit(c, func(h head) (head, error) {
		if to.After(h.Stream) {
			h.Stream = to
		}
		return h, nil
	})
}

// Now is the stream time of the call's key, or zero if it has none. In time order it is the partition's, and is not stored.
func Now(c *call.Call) time.Time {
	if e := c.Times.Entry; c.Listener().InTimeOrder() {
		return e.Now.UTC()
	}
	h, _ := heads(c).Get("")
	if h.Stream.IsZero() && !c.Listener().KeepsStreamTime() {
		return c.Times.Event
	}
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
