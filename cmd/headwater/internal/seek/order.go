package seek

import (
	"fmt"

	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// noteOrder adds how far each partition in time order had come, or a rebuild of it that has not finished. All deadlines
// up to there must have fired, since they will fire again without emits.
func noteOrder(notes map[int32]*changelog.Rebuild, old []stored.Entry) error {
	reached, own := map[int32]order.Note{}, map[int32]order.Note{}
	for _, e := range old {
		data := e.Value
		if e.Key == changelog.RebuildKey {
			data = changelog.ParseRebuild(e.Value).Order
		} else if e.Store != order.Store {
			continue
		}
		note, err := order.ParseNote(data)
		if err != nil {
			return err
		} else if e.Store == order.Store {
			own[e.Partition] = note
		}
		if furthest := reached[e.Partition].Cursor; furthest.Before(&note.Cursor) {
			if reached[e.Partition], notes[e.Partition].Order = note, data; !note.Arrival {
				notes[e.Partition].Fired = (note.Cursor.Time + 1).UTC()
			}
		}
	}
	for _, e := range old {
		if note := own[e.Partition]; e.Store == timeline.Heads && !note.Arrival {
			if first, _ := timeline.FirstDeadline(store.Value{Data: e.Value}); !first.IsZero() && record.TimeOf(first) <= note.Cursor.Time {
				return fmt.Errorf("key %.100q has a window or timer that is due and has not fired yet; run the service until it has, or leave out --no-emit", e.Record)
			}
		}
	}
	return nil
}
