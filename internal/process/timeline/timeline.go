// Package timeline keeps a key's stream time and its deadlines: the moments at which
// its windows close or expire and its timers fire. All of it is ordinary state, so it is
// undone, committed and restored with the rest.
package timeline

import (
	"fmt"
	"strconv"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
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
	if t.IsZero() {
		return fmt.Errorf("%s is the zero time.Time, so it was probably never set", what)
	} else if t.Before(earliest) || !t.Before(latest) {
		return fmt.Errorf("%s %s is not between the years %d and %d", what, t.Format(time.RFC3339), earliest.Year(), latest.Year())
	}
	return nil
}

// stampBytes is the length of a [Stamp], and timeBytes bounds that of a time in JSON.
const stampBytes, timeBytes = len("2006-01-02T15:04:05.000000000Z"), 40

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

// Observe moves the stream time of the call's key up to the call's event time. The deadlines on the
// way must have fired.
func Observe(c *call.Call) error { return Advance(c, c.Times.Event) }

// Advance is [Observe] for any time. Deadlines that it passes fire after the call.
func Advance(c *call.Call, to time.Time) error {
	if c.Record.Key == nil || c.Listener().InTimeOrder() {
		return nil
	}
	e := begin(c)
	e.stream = max(e.stream, record.TimeOf(to))
	return e.end()
}

// Now is the stream time of the call's key, or zero if it has none. In time order it is the partition's, and is not stored.
func Now(c *call.Call) time.Time {
	if e := c.Times.Entry; c.Listener().InTimeOrder() {
		return e.Now.UTC()
	}
	heads := call.State[struct{}]{Call: c, Name: Heads}
	h, err := decodeHead(heads.Stored(""))
	if err != nil {
		heads.Misfit(err)
	} else if h.stream == 0 && !c.Listener().KeepsStreamTime() {
		return c.Times.Event
	}
	return h.stream.UTC()
}

// timeCodec is for the framework's entries that are a time. Those have been checked, so they always encode.
var timeCodec = &plan.TypedCodec[time.Time]{
	KeepDecoded: true,
	Bound:       func(*time.Time) (int, bool) { return timeBytes, true },
	Marshal:     (*time.Time).MarshalJSON,
	Unmarshal: func(data []byte) (t time.Time, _ bool, err error) {
		err = t.UnmarshalJSON(data)
		return t, false, err
	},
}

func times(c *call.Call, name string) call.State[time.Time] {
	return call.State[time.Time]{Call: c, Name: name, Codec: timeCodec}
}
