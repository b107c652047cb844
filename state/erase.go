package state

import (
	"context"

	"github.com/headwater/headwater/internal/process/timeline"
)

// Erase deletes all that the listener keeps for the current key: its values, maps, windows, timers and stream
// time. No window or timer calls its handler. Like any change, it takes effect only if the handler succeeds, and
// what the handler sets afterwards stays.
//
// Kafka and the disks drop the old values some days later; docs/erasing.md says when.
func Erase(ctx context.Context) error { return timeline.Erase(current(ctx)) }
