package call

import (
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/order"
)

// Times are a call's event time, and the window or timer that it handles.
type Times struct {
	// Late is set once the record has missed a window.
	Late atomic.Bool
	// ReadClock is set once a replayed call has asked for the time.
	ReadClock atomic.Bool

	// These are set before the user's method runs.

	// First, unless nil, runs in the call before the handler.
	First func(*Call) error
	// Event is the event time, and zero if there is none.
	Event time.Time
	// Decoded, unless nil, saves the handler decoding its record, window or timer a second time.
	Decoded any
	// Store, ID and At tell the window or timer that is being handled, if any.
	Store, ID string
	At        time.Time
	// Due is when that came due by the wall clock, if known.
	Due time.Time
	// Entry is nil unless the listener hands over by time. Carried, unless zero, replaces its time in what the call feeds to a step.
	Entry   *order.Entry
	Carried time.Time

	// The call's lock guards the rest.

	// Wake is set if the call has changed when its key next needs a turn.
	Wake *time.Time
	// Deadline, in time order, is set if it has changed when its key's first is due.
	Deadline *time.Time
}
