package call

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
)

// State is the share that a call's key has of one store. Once the handler has returned, or if
// the record has no key, it reads as empty.
type State[V any] struct {
	Call *Call
	Name string
	// Codec is nil for the framework's own entries, which are plain JSON.
	Codec *plan.TypedCodec[V]
}

// Open returns a store of the call's listener.
func Open[V any](c *Call, declared *plan.Store) State[V] {
	i := slices.Index(c.scope.Listener.Stores, declared)
	if i < 0 {
		panic(errors.New("state used in a listener that did not declare it, or not injected"))
	}
	codec, _ := c.scope.Listener.Codecs[i].Typed.(*plan.TypedCodec[V])
	return State[V]{Call: c, Name: declared.Name, Codec: codec}
}

func (s State[V]) keepsDecoded() bool { return s.Codec != nil && s.Codec.KeepDecoded }

// key needs the lock.
func (s State[V]) key(field string) store.Key {
	if s.Call.key == "" {
		s.Call.key = string(s.Call.Record.Key)
	}
	return store.Key{Store: s.Name, Record: s.Call.key, Field: field}
}

// read runs do with a field's key, unless the state reads as empty.
func (s State[V]) read(field string, do func(store.Key) error) {
	c := s.Call
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || c.Record.Key == nil {
		return
	}
	if err := do(s.key(field)); err != nil {
		c.stall(fmt.Errorf("reading state from disk: %w", err))
	}
}

// Get returns an entry, and whether it exists.
func (s State[V]) Get(field string) (value V, ok bool) {
	if stored := s.Stored(field); stored.Exists() {
		return s.Decode(field, s.remember(field, stored)), true
	}
	return value, false
}

// Stored returns an entry as the store has it.
func (s State[V]) Stored(field string) (v store.Value) {
	s.read(field, func(k store.Key) (err error) {
		v, err = s.Call.Store.Get(k)
		return err
	})
	return v
}

// Len counts the entries.
func (s State[V]) Len() (n int) {
	s.read("", func(k store.Key) (err error) {
		n, err = s.Call.Store.Len(k)
		return err
	})
	return n
}

// Decode turns what Stored or From gave into a value that the caller may change.
func (s State[V]) Decode(field string, stored store.Value) V {
	if decoded, kept := stored.Decoded.(*V); kept {
		if s.Codec.Unshare == nil {
			return *decoded
		} else if clone := new(*decoded); s.Codec.Unshare(clone) {
			return *clone
		}
	}
	value, _ := s.unmarshal(field, stored.Data)
	return value
}

// unmarshal notes an entry with extra fields, for when the call writes it again.
func (s State[V]) unmarshal(field string, data []byte) (value V, extra bool) {
	var err error
	if s.Codec == nil {
		value, err = plain[V](data)
	} else {
		value, extra, err = s.Codec.Unmarshal(data)
	}
	if err != nil {
		s.Misfit(err)
	} else if extra {
		s.read(field, func(k store.Key) error {
			held := s.Call.holding()
			if held.extra == nil {
				held.extra = map[store.Key][]byte{}
			}
			held.extra[k] = data
			return nil
		})
	}
	return value, extra
}

func plain[V any](data []byte) (value V, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

// remember saves a store in memory from decoding a restored entry a second time. One with extra
// fields stays encoded, so that every read notices them.
func (s State[V]) remember(field string, stored store.Value) store.Value {
	if stored.Decoded == nil && s.keepsDecoded() && s.Call.scope.Listener.Disk == nil {
		value, extra := s.unmarshal(field, stored.Data)
		if extra {
			return stored
		}
		stored.Decoded = &value
		s.read(field, func(k store.Key) error {
			// Another goroutine of the handler may have changed it meanwhile.
			if now, _ := s.Call.Store.Get(k); now.Decoded == nil && bytes.Equal(now.Data, stored.Data) {
				s.Call.Store.Put(k, stored)
			}
			return nil
		})
	}
	return stored
}

// Misfit ends the handler because an entry does not fit the store's type.
func (s State[V]) Misfit(err error) {
	s.Call.mu.Lock()
	defer s.Call.mu.Unlock()
	s.Call.stall(fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", s.Name, s.Call.Record.Key, err))
}

const maxPage = 128

var pages = sync.Pool{New: func() any { return new([maxPage]store.Entry) }}

// each visits the entries in order, starting at a field, and reads that many at first. The visits may change them.
func (s State[V]) each(field string, limit int, visit func(*store.Entry) bool) {
	room := pages.Get().(*[maxPage]store.Entry)
	defer pages.Put(room)
	for ; ; limit = min(4*limit, maxPage) {
		page, before := room[:0:limit], s.Call.changes.Load()
		s.read(field, func(k store.Key) (err error) {
			page, err = s.Call.Store.Page(k, page)
			return err
		})
		for i := range page {
			e := &page[i]
			if s.Call.changes.Load() != before {
				e.Value = s.Stored(e.Field)
			}
			if e.Data != nil && !visit(e) {
				return
			}
		}
		if len(page) < limit {
			return
		}
		field = page[limit-1].Field + "\x00"
	}
}

// From yields the entries in order, starting at a field. The loop may change them.
func (s State[V]) From(field string) iter.Seq2[string, store.Value] {
	return func(yield func(string, store.Value) bool) {
		// Many such loops stop at the first entry.
		s.each(field, 2, func(e *store.Entry) bool { return yield(e.Field, e.Value) })
	}
}

// All visits the entries with their values. To keep a long loop quick, those are the store's own
// where it has them decoded. If the call fails they are decoded anew, in case it has changed one.
func (s State[V]) All(visit func(field string, value *V) bool) {
	lent := s.Codec.Unshare == nil
	s.each("", maxPage/2, func(e *store.Entry) bool {
		if e.Decoded == nil {
			e.Value = s.remember(e.Field, e.Value)
		}
		decoded, kept := e.Decoded.(*V)
		if !kept {
			decoded = new(s.Decode(e.Field, e.Value))
		} else if !lent {
			lent = true
			s.read("", func(store.Key) error {
				if held := s.Call.holding(); !slices.Contains(held.lent, s.Name) {
					held.lent = append(held.lent, s.Name)
				}
				return nil
			})
		}
		return visit(e.Field, decoded)
	})
}

// forgetDecoded is for a store in memory, whose reads cannot fail.
func forgetDecoded(in store.Store, k store.Key) {
	n, _ := in.Len(k)
	entries, _ := in.Page(k, make([]store.Entry, 0, n+1))
	for _, e := range entries {
		k.Field, e.Decoded = e.Field, nil
		in.Put(k, e.Value)
	}
}

// Put adds or replaces an entry.
func (s State[V]) Put(field string, value V) error {
	var data []byte
	var err error
	if s.Codec == nil {
		data, err = json.Marshal(&value)
	} else {
		data, err = s.Codec.Marshal(&value)
	}
	if err != nil {
		return s.Call.Refuse(fmt.Errorf("encoding state %s: %w", s.Name, err))
	}
	v := store.Value{Data: data}
	if s.keepsDecoded() && (s.Codec.Unshare == nil || s.Codec.Unshare(&value)) {
		v.Decoded = &value
	}
	return s.write(field, v)
}

// Delete removes an entry, if it exists.
func (s State[V]) Delete(field string) error { return s.write(field, store.Value{}) }

func (s State[V]) write(field string, v store.Value) error {
	c := s.Call
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Record.Key == nil {
		return c.refuse(fmt.Errorf("state %s belongs to a record's key, and this record has none", s.Name))
	}
	k := s.key(field)
	if c.held != nil && c.held.extra != nil {
		if err := s.keepExtra(k, &v); err != nil {
			return c.refuse(fmt.Errorf("encoding state %s: %w", s.Name, err))
		}
	}
	v.Change = &record.Out{Topic: c.scope.Changelog, Partition: c.Record.Partition, Key: k.Bytes(), Value: v.Data, Change: true}
	if err := c.hold(v.Change); err != nil {
		return err
	}
	c.held.undo = append(c.held.undo, undo{s.Name, field, c.Store.Put(k, v)})
	c.changes.Add(1)
	return nil
}

// keepExtra gives a value the extra fields of the entry as the call has read it. It needs the lock.
func (s State[V]) keepExtra(k store.Key, v *store.Value) (err error) {
	if stored := s.Call.held.extra[k]; v.Data == nil {
		delete(s.Call.held.extra, k)
	} else if stored != nil {
		v.Decoded = nil
		v.Data, err = s.Codec.Keep(stored, v.Data)
	}
	return err
}

// stall keeps the record waiting, through no fault of its own. Reads have no error
// to return, and the handler must not go on as if the entry were missing, so it
// panics. It needs the lock.
func (c *Call) stall(err error) { panic(c.refuse(failure.New(failure.Unavailable, err))) }
