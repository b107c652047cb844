package plan

import (
	"cmp"
	"time"
)

// Retry says how often and how soon a failed record is tried again.
type Retry struct {
	// Attempts counts the first one too; a negative number has no end.
	Attempts   int
	First, Max time.Duration
	// NeedsEvidence is set if a failure uses an attempt only once the handler has succeeded for another record.
	NeedsEvidence bool
}

// Allows reports whether another attempt may follow that many failed ones.
func (r Retry) Allows(failed int) bool { return r.Attempts < 0 || failed < r.Attempts }

// Delay is the pause after that many failed attempts. It doubles up to Max.
func (r Retry) Delay(failed int) time.Duration {
	delay := r.First
	for ; failed > 1 && delay < r.Max; failed-- {
		delay += min(delay, r.Max-delay)
	}
	return delay
}

// Filled gives the zero fields their defaults: ten attempts over about half a minute, which need evidence.
func (r Retry) Filled() Retry {
	first := cmp.Or(r.First, min(100*time.Millisecond, cmp.Or(r.Max, time.Second)))
	return Retry{Attempts: cmp.Or(r.Attempts, 10), First: first, Max: cmp.Or(r.Max, max(10*time.Second, first)), NeedsEvidence: r.Attempts == 0}
}
