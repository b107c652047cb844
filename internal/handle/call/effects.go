package call

import (
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/topology"
)

// Emit holds a record for a declared output topic.
func (c *Call) Emit(topic string, out *record.Out) error {
	if !slices.Contains(c.scope.Listener.Outputs, topic) {
		return c.Refuse(fmt.Errorf("listener %s does not declare topic %s with listener.Emits", c.scope.Listener.Group, topic))
	}
	out.Topic = c.scope.Topics[topic]
	if n := out.Topic.Facts().Partitions; out.Partition >= n {
		return c.Refuse(fmt.Errorf("topic %s had %d partitions at start-up, and no partition %d", out.Topic.Name, n, out.Partition))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hold(out)
}

// Read runs read on the store's table, unless the handler has returned or the
// record has no key.
func (c *Call) Read(store *topology.Store, read func(table topology.Table, key []byte)) {
	table := c.table(store)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended && c.Record.Key != nil {
		read(table, c.Record.Key)
	}
}

// Yield lets a function passed to Read run the handler's own code, which may
// use state too. It returns false if body does or the handler has returned.
func (c *Call) Yield(body func() bool) (more bool) {
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		more = more && !c.ended
	}()
	return body()
}

// Write holds a change for the changelog and makes it in memory through apply,
// which returns how to take it back. A nil value deletes the field.
func (c *Call) Write(store *topology.Store, field string, value []byte, apply func(table topology.Table, key string) (undo func())) error {
	table := c.table(store)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.change(store.Name, field, value)
	if err == nil {
		c.held.undo = append(c.held.undo, apply(table, c.held.key))
	}
	return err
}

// change holds a record for the changelog. It needs the lock.
func (c *Call) change(store, field string, value []byte) (*record.Out, error) {
	if c.Record.Key == nil {
		return nil, c.refuse(fmt.Errorf("state %s belongs to a record's key, and this record has none", store))
	}
	held := c.holding()
	if held.key == "" {
		held.key = string(c.Record.Key)
	}
	out := &record.Out{
		Topic:     c.scope.Changelog,
		Partition: c.Record.Partition,
		Key:       changelog.Key{Store: store, Record: held.key, Field: field}.Bytes(),
		Value:     value,
		Change:    true,
	}
	return out, c.hold(out)
}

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
	return failed
}

func (c *Call) hold(out *record.Out) error {
	if c.ended {
		return errEnded
	}
	if err := c.Err(); err != nil {
		return fmt.Errorf("too late to write: %w", err)
	}
	if err := out.Check(); err != nil {
		return c.refuse(err)
	}
	held := c.holding()
	if held.bytes += out.Size(); held.bytes > c.scope.MaxEffectBytes {
		return c.refuse(fmt.Errorf("one record's emits and state changes exceed MAX_IN_FLIGHT_BYTES (%d)", c.scope.MaxEffectBytes))
	}
	held.effects = append(held.effects, out)
	return nil
}

func (c *Call) table(store *topology.Store) topology.Table {
	i := c.place(store)
	return c.State.Tables[i]
}

func (c *Call) place(store *topology.Store) int {
	i := slices.Index(c.scope.Listener.Stores, store)
	if i < 0 {
		panic(errors.New("state used in a listener that did not declare it, or not injected"))
	}
	return i
}
