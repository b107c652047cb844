package call

import (
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Cell returns that of the call's key, if the call has used it. Whoever has run the call is to end that use.
func (c *Call) Cell() *store.Cell { return c.cell }

// Adopt gives a call that has yet to run its key's cell, which is open.
func (c *Call) Adopt(cell *store.Cell) { c.cell, c.writes = cell, int32(cell.Writes()) }

// use returns the cell of the call's key with the call's lock held, or nil without it if the state reads as empty.
func (c *Call) use() *store.Cell {
	if c.mu.Lock(); c.ended || c.Record.Key == nil {
		c.mu.Unlock()
		return nil
	} else if c.cell == nil {
		c.Adopt(c.State.Open(c.Record.Key))
	}
	return c.cell
}

// done follows use. Reads have no error to return, and the handler must not go on as if the entry were
// missing, so it panics with one.
func (c *Call) done(err error) {
	if err != nil {
		defer c.mu.Unlock()
		panic(c.Unreadable(err))
	}
	c.mu.Unlock()
}

// Lock returns the cell of a call that has a key, for writing. Unless it fails, Unlock is to follow.
func (c *Call) Lock() (*store.Cell, error) {
	cell := c.use()
	if cell == nil {
		return nil, errEnded
	} else if err := c.mayWrite(); err != nil {
		c.mu.Unlock()
		return nil, err
	}
	return cell, nil
}

// Unlock follows [Call.Lock].
func (c *Call) Unlock() { c.mu.Unlock() }

// Unreadable keeps the record waiting, through no fault of its own. It needs the lock.
func (c *Call) Unreadable(err error) error {
	return c.refuse(failure.New(failure.Unavailable, fmt.Errorf("reading state: %w", err)))
}

// Write changes an entry, or with a zero value deletes it. It takes a bound on the size of a value that has no data, and needs the lock.
func (c *Call) Write(name, field string, v store.Value, size int) error {
	if v.Data != nil {
		size = len(v.Data)
	} else if v.Decoded == nil {
		size = 0
	}
	bytes := store.SizeOf(name, len(c.Record.Key), field, size)
	if bytes > c.scope.Changelog.Facts().MaxBytes {
		if err := c.checkSize(store.Key{Store: name, Record: string(c.Record.Key), Field: field}, v); err != nil {
			return c.refuse(fmt.Errorf("storing state %s: %w", name, err))
		}
	}
	if err := c.count(bytes); err != nil {
		return err
	} else if err := c.cell.Put(name, field, v, size); err != nil {
		return c.Unreadable(err)
	}
	c.changes.Add(1)
	return nil
}

// checkSize measures an entry that may be too large for the changelog.
func (c *Call) checkSize(k store.Key, v store.Value) error {
	data, err := v.Encoded()
	out := record.Out{Topic: c.scope.Changelog, Key: k.Bytes(), Value: data}
	return errors.Join(err, out.Check())
}
