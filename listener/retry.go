package listener

import (
	"cmp"
	"time"

	"github.com/headwater/headwater/internal/failure"
	"github.com/headwater/headwater/internal/topology"
)

// Backoff says how a failed record is retried. The zero value is the default:
// ten attempts over about half a minute.
type Backoff struct {
	// Attempts counts the first one too. Zero means 10; see also [Forever].
	Attempts int
	// First is the pause after the first failure. Zero means 100 ms.
	First time.Duration
	// Max is the pause at which doubling stops. Zero means 10 s.
	Max time.Duration
}

// Forever, as [Backoff.Attempts], retries without end: for when order matters
// more than progress. A [Permanent] error still dead-letters its record.
const Forever = -1

// Retry sets the listener's back-off. Only the failed record's key waits.
func Retry(b Backoff) Option {
	return func(d *topology.Declaration) {
		first := cmp.Or(b.First, min(100*time.Millisecond, cmp.Or(b.Max, time.Second)))
		d.Retry = topology.Retry{
			Attempts: cmp.Or(b.Attempts, 10),
			First:    first,
			Max:      cmp.Or(b.Max, max(10*time.Second, first)),
		}
		if b.Attempts < Forever || first < 0 || d.Retry.Max < first {
			d.Mistake("listener.Retry(%+v): no field may be negative, nor Max less than First", b)
		}
	}
}

// Permanent marks an error that no retry can cure, so that the record goes to
// the dead-letter topic at once. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return failure.New(failure.Permanent, err)
}
