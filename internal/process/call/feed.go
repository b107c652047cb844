package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

// stamp gives a record for a step its time, its origin and its partition. Its timestamp stays that of the writing,
// or retention could delete a backlog before the step has read it.
func (c *Call) stamp(out *record.Out) error {
	l := c.scope.Listener
	if c.Times == nil || c.Times.Entry == nil {
		return fmt.Errorf("a handler of dead letters has no place in time, so it cannot feed %s", out.Topic.Name)
	} else if out.Key == nil {
		return fmt.Errorf("a record for %s needs a key: what a listener Feeds to a step is ordered by the key that it passes to Emit", out.Topic.Name)
	} else if c.Batch != nil && l.InTimeOrder() && c.Times.Event.IsZero() {
		return fmt.Errorf("a batch has no one time, so it can feed %s only within state.InTime", out.Topic.Name)
	}
	e := c.Times.Entry
	s := order.Stamp{Time: e.Now, Origin: e.Origin, Replay: e.Replay || e.Now <= order.Start.Time, Passed: l.Time.Passes}
	if s.Replay {
		s.Time = e.Event
	}
	if l.Time.Arrival {
		s.Tie = record.TimeOf(c.Times.Event)
	} else if !c.Times.Carried.IsZero() {
		s.Time = record.TimeOf(c.Times.Carried)
	}
	chosen := record.TimeOf(out.Timestamp())
	if chosen != 0 && chosen <= s.Time.Minus(time.Millisecond) {
		return fmt.Errorf("a record for %s cannot have the time %s, since the step may have passed all before %s",
			out.Topic.Name, chosen.UTC().Format(time.RFC3339Nano), s.Time.UTC().Format(time.RFC3339Nano))
	}
	s.Time, out.Millis = max(s.Time, chosen), 0
	s.Path = (s.Path*31+xxhash.Sum64String(l.Group))*31 + xxhash.Sum64(c.Record.Key)
	out.Partition, out.Headers = kafka.PartitionOf(out.Key, out.Topic.Facts().Partitions), append(slices.Clip(out.Headers), s.Header())
	return nil
}
