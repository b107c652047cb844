package workload

import (
	"fmt"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/rig"
)

// handling is when a replica handled a record.
type handling struct {
	replica int
	at      time.Time
}

// history holds every handling, by record id.
type history map[string][]handling

func newHistory(journals ...[]meter.Report) history {
	h := history{}
	for replica, journal := range journals {
		for _, entry := range journal {
			h[entry.ID] = append(h[entry.ID], handling{replica, time.Unix(0, entry.At)})
		}
	}
	return h
}

// checkOnceInOrder holds for graceful hand-overs, which repeat nothing.
func (h history) checkOnceInOrder(sent []sending) error {
	latest := map[string]time.Time{}
	for _, s := range sent {
		handlings, key := h[s.id], string(s.record.Key)
		if len(handlings) != 1 {
			return fmt.Errorf("%w: it handled %s %d times", ErrWrongWork, s.id, len(handlings))
		}
		if handlings[0].at.Before(latest[key]) {
			return fmt.Errorf("%w: it handled %s before an earlier record of %s", ErrWrongWork, s.id, key)
		}
		latest[key] = handlings[0].at
	}
	return nil
}

// period is the time around one change of the group.
type period struct{ from, to time.Time }

// pauses returns the longest wait, in seconds, of a record sent in the period:
// on partitions that the other replica ever had, and on those that stayed with
// replica 0. A repeated record counts until its last handling.
func (h history) pauses(sent []sending, during period) (moved, stayed float64) {
	var longest [rig.Partitions]time.Duration
	var left [rig.Partitions]bool
	for _, s := range sent {
		partition := rig.PartitionOf(s.record.Key)
		for _, handled := range h[s.id] {
			left[partition] = left[partition] || handled.replica != 0
			if !s.at.Before(during.from) && s.at.Before(during.to) {
				longest[partition] = max(longest[partition], handled.at.Sub(s.at))
			}
		}
	}
	for partition, wait := range longest {
		if left[partition] {
			moved = max(moved, wait.Seconds())
		} else {
			stayed = max(stayed, wait.Seconds())
		}
	}
	return moved, stayed
}
