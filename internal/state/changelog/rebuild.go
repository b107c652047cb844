package changelog

import (
	"encoding/json"
	"time"
)

// Moving is the metadata of a group's commit for partition 0 of its own changelog, which exists
// while `headwater state repartition` has not finished. Its offset is the old partition count.
const Moving = "hw-moving1"

// RebuildKey is that of the entry which the command line leaves in a partition whose commits it sets.
var RebuildKey = Key{Store: Internal + "rebuild"}

// Rebuild is that entry's value.
type Rebuild struct {
	// Topics are by their full names.
	Topics map[string]Span `json:"topics"`
	// Fired, unless zero, is a time before which the old state's wall-clock timers had all fired.
	Fired time.Time `json:"fired,omitzero"`
	// At goes with Fired, and is when the old state was emptied.
	At time.Time `json:"at,omitzero"`
	// Order, in time order, is the old state's note of which records were finished. Fired then holds for all deadlines.
	Order json.RawMessage `json:"order,omitempty"`
}

// Span is what is read again of one topic's partition.
type Span struct {
	// From is where the commit was moved to, and Until where the partition ended then.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	// Since is the timestamp of the first record to be read again, or zero if that is the partition's first.
	Since time.Time `json:"since,omitzero"`
	// Emitted, unless nil, is the commit before the move. What that had finished emits nothing again.
	Emitted *Commit `json:"emitted,omitempty"`
}

// Commit is a group's.
type Commit struct {
	Offset   int64  `json:"offset"`
	Metadata string `json:"metadata"`
}

// ParseRebuild gives one that covers nothing for a missing entry.
func ParseRebuild(data []byte) (r Rebuild) {
	if data == nil || json.Unmarshal(data, &r) != nil {
		return Rebuild{}
	}
	return r
}
