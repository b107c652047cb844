package call

import (
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Emit holds a record for a declared output topic.
func (c *Call) Emit(topic string, out *record.Out) error {
	if !slices.Contains(c.scope.Listener.Outputs, topic) {
		return c.Refuse(fmt.Errorf("listener %s does not declare topic %s with listener.Emits", c.scope.Listener.Group, topic))
	}
	out.Topic = c.scope.Topics[topic]
	if n := out.Topic.Facts().Partitions; out.Partition >= n {
		return c.Refuse(fmt.Errorf("topic %s had %d partitions at start-up, and no partition %d", out.Topic.Name, n, out.Partition))
	} else if feeds := c.scope.Listener.Feeds; feeds != nil && slices.Contains(feeds, topic) {
		if err := c.stamp(out); err != nil {
			return c.Refuse(err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Muted && out.Check() == nil {
		return nil
	}
	return c.hold(out)
}

// MaxEffectBytes limits what the call may emit and write.
func (c *Call) MaxEffectBytes() int { return c.scope.MaxEffectBytes }

// Refuse fails the record because one of its effects is impossible, even if the
// handler ignores the error returned. That is for good, unless a format is only
// unavailable.
func (c *Call) Refuse(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refuse(err)
}

func (c *Call) refuse(err error) error {
	failed := failure.OfCodec(failure.Permanent, err)
	if held := c.holding(); held.refused == nil {
		held.refused = failed
	}
	if c.Batch != nil && !c.ended && failed.Kind == failure.Permanent {
		c.Batch.Refused = true
	}
	return failed
}

func (c *Call) hold(out *record.Out) error {
	if err := c.mayWrite(); err != nil {
		return err
	} else if err := out.Check(); err != nil {
		return c.refuse(err)
	} else if err := c.count(out.Size()); err != nil {
		return err
	}
	held := c.holding()
	held.effects = append(held.effects, out)
	return nil
}

func (c *Call) mayWrite() error {
	if c.ended {
		return errEnded
	}
	if err := c.Err(); err != nil {
		return fmt.Errorf("too late to write: %w", err)
	}
	return nil
}

func (c *Call) count(bytes int) error {
	if c.bytes += bytes; c.bytes > c.scope.MaxEffectBytes {
		return c.refuse(fmt.Errorf("one record's emits and state changes exceed MAX_IN_FLIGHT_BYTES (%d)", c.scope.MaxEffectBytes))
	}
	return nil
}
