package call

import (
	"fmt"
	"iter"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/topology"
)

// Shelved is the share that a call's key has of a store on the shelf. Once the handler
// has returned, or if the record has no key, it reads as empty.
type Shelved[V any] struct {
	Call  *Call
	Store string
}

// OnDisk reports whether a store of values or maps is on the shelf.
func (c *Call) OnDisk(store *topology.Store) bool { return c.table(store) == nil }

// Stores are those of the call's listener.
func (c *Call) Stores() []*topology.Store { return c.scope.Listener.Stores }

// Open returns a store of the call's listener.
func Open[V any](c *Call, store *topology.Store) Shelved[V] {
	c.place(store)
	return Shelved[V]{c, store.Name}
}

func (s Shelved[V]) key(field string) string {
	return string(changelog.Key{Store: s.Store, Record: string(s.Call.Record.Key), Field: field}.Bytes())
}

// Get returns an entry, and whether it exists.
func (s Shelved[V]) Get(field string) (value V, ok bool) {
	if data := s.Bytes(field); data != nil {
		return s.Decode(data), true
	}
	return value, false
}

// Bytes returns an entry as it is stored, or nil.
func (s Shelved[V]) Bytes(field string) (data []byte) {
	s.Call.readShelf(func(from *shelf.Shelf) (err error) {
		data, err = from.Get(s.key(field))
		return err
	})
	return data
}

// Decode turns what Bytes or From gave into a value.
func (s Shelved[V]) Decode(data []byte) (value V) {
	if err := json.Unmarshal(data, &value); err != nil {
		s.Misfit(err)
	}
	return value
}

// Misfit ends the handler because an entry does not fit the store's type.
func (s Shelved[V]) Misfit(err error) {
	s.Call.mu.Lock()
	defer s.Call.mu.Unlock()
	s.Call.stall(fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", s.Store, s.Call.Record.Key, err))
}

// From yields the entries in order, starting at a field. The loop may change them.
func (s Shelved[V]) From(field string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		prefix := s.key("")
		// Many loops stop at the first entry, so the pages start small.
		for from, to, limit := prefix+field, changelog.After(prefix), 2; from != to; limit = min(4*limit, 128) {
			var page []shelf.Entry
			before := s.Call.changes()
			if !s.Call.readShelf(func(on *shelf.Shelf) (err error) {
				page, from, err = on.Page(from, to, limit)
				return err
			}) {
				return
			}
			for _, e := range page {
				field := e.Key[len(prefix):]
				if s.Call.changes() != before {
					e.Value = s.Bytes(field)
				}
				if e.Value != nil && !yield(field, e.Value) {
					return
				}
			}
		}
	}
}

// Put adds or replaces an entry.
func (s Shelved[V]) Put(field string, value V) error {
	data, err := Encode(s.Call, s.Store, value)
	if err != nil {
		return err
	}
	return s.write(field, data)
}

// Delete removes an entry, if it exists.
func (s Shelved[V]) Delete(field string) error { return s.write(field, nil) }

func (s Shelved[V]) write(field string, data []byte) error {
	c := s.Call
	c.mu.Lock()
	defer c.mu.Unlock()
	change, err := c.change(s.Store, field, data)
	if err == nil {
		c.held.undo = append(c.held.undo, c.State.Shelf.Put(change))
	}
	return err
}

// Encode returns a value as the changelog holds it.
func Encode[V any](c *Call, store string, value V) ([]byte, error) {
	// By address, so that methods on *V are used as they are when decoding.
	data, err := json.Marshal(&value)
	if err != nil {
		return nil, c.Refuse(fmt.Errorf("encoding state %s: %w", store, err))
	}
	return data, nil
}

// changes counts those made so far, and is negative once the handler has returned.
func (c *Call) changes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return -1
	}
	return len(c.holding().undo)
}

func (c *Call) readShelf(read func(*shelf.Shelf) error) (ran bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || c.Record.Key == nil {
		return false
	}
	if err := read(c.State.Shelf); err != nil {
		c.stall(fmt.Errorf("reading state from disk: %w", err))
	}
	return true
}

// stall keeps the record waiting, through no fault of its own. Reads have no error
// to return, and the handler must not go on as if the entry were missing, so it
// panics. It needs the lock.
func (c *Call) stall(err error) { panic(c.refuse(failure.New(failure.Unavailable, err))) }
