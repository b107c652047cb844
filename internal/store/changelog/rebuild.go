package changelog

import (
	"encoding/json"
	"time"
)

// RebuildKey is that of the entry which `headwater seek --reset-state` leaves in each partition.
var RebuildKey = Key{Store: Internal + "rebuild"}

// Rebuild is that entry's value.
type Rebuild struct {
	// From is where the commit was moved to, and Until where the partition ended then.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	// Since is the timestamp of the first record to be read again, or zero if that is the partition's first.
	Since time.Time `json:"since,omitzero"`
}

// ParseRebuild gives one that covers nothing for a missing entry.
func ParseRebuild(data []byte) (r Rebuild) {
	if data == nil || json.Unmarshal(data, &r) != nil {
		return Rebuild{From: -1}
	}
	return r
}
