package clock

import "sync/atomic"

var sequence atomic.Uint64

// Sequence returns a number above all that it has returned in this process. It tells which of two
// events came first, even where time stands still.
func Sequence() uint64 { return sequence.Add(1) }
