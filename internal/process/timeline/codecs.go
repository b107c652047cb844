package timeline

import (
	"time"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
)

// The framework's entries are plain JSON. Their times have been checked, so they always encode.
var (
	headCodec = codecOf(func(h *head) int { return 100 + escapedLen(h.NextStream) + escapedLen(h.NextWall) }, func(h *head) {
		h.setNext(false, h.NextStream)
		h.setNext(true, h.NextWall)
	})
	deadlineCodec = codecOf(func(*Deadline) int { return 80 }, func(*Deadline) {})
	timeCodec     = codecOf(func(*time.Time) int { return 40 }, func(*time.Time) {})
)

// escapedLen bounds a deadline's field in JSON. Its time needs no escapes.
func escapedLen(field string) int {
	return len(field) + 5*max(0, len(field)-len(time.RFC3339Nano)+len("07:00"))
}

func codecOf[V any](bound func(*V) int, decoded func(*V)) *plan.TypedCodec[V] {
	return &plan.TypedCodec[V]{
		KeepDecoded: true,
		Bound:       func(v *V) (int, bool) { return bound(v), true },
		Marshal:     func(v *V) ([]byte, error) { return json.Marshal(v) },
		Unmarshal: func(data []byte) (v V, _ bool, err error) {
			err = json.Unmarshal(data, &v)
			decoded(&v)
			return v, false, err
		},
	}
}

func heads(c *call.Call) call.State[head] {
	return call.State[head]{Call: c, Name: Heads, Codec: headCodec}
}

func times(c *call.Call, name string) call.State[time.Time] {
	return call.State[time.Time]{Call: c, Name: name, Codec: timeCodec}
}

func deadlines(c *call.Call, wall bool) call.State[Deadline] {
	if wall {
		return call.State[Deadline]{Call: c, Name: WallDeadlines, Codec: deadlineCodec}
	}
	return call.State[Deadline]{Call: c, Name: streamDeadlines, Codec: deadlineCodec}
}
