package call

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/state/store"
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

// Get returns an entry, and whether it exists.
func (s State[V]) Get(field string) (value V, ok bool) {
	if stored := s.Stored(field); stored.Exists() {
		return s.Decode(field, s.remember(field, stored)), true
	}
	return value, false
}

// Stored returns an entry as the cell has it.
func (s State[V]) Stored(field string) (v store.Value) {
	if cell := s.Call.use(); cell != nil {
		var err error
		v, err = cell.Get(s.Name, field)
		s.Call.done(err)
	}
	return v
}

// Len counts the entries.
func (s State[V]) Len() (n int) {
	if cell := s.Call.use(); cell != nil {
		var err error
		n, err = cell.Len(s.Name)
		s.Call.done(err)
	}
	return n
}

// Decode turns what Stored or From gave into a value that the caller may change.
func (s State[V]) Decode(field string, stored store.Value) V {
	if decoded, kept := stored.Decoded.(*plan.Decoded[V]); kept {
		if s.Codec.Unshare == nil {
			return decoded.Value
		} else if clone := new(decoded.Value); s.Codec.Unshare(clone) {
			return *clone
		}
	}
	data, err := stored.Encoded()
	if err != nil {
		s.Misfit(err)
	}
	value, _ := s.unmarshal(field, data)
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
	} else if extra && s.Call.use() != nil {
		defer s.Call.done(nil)
		held := s.Call.holding()
		if held.extra == nil {
			held.extra = map[place][]byte{}
		}
		held.extra[place{s.Name, field}] = data
	}
	return value, extra
}

// remember saves decoding an entry a second time. One with extra fields stays encoded, so that every
// read notices them.
func (s State[V]) remember(field string, stored store.Value) store.Value {
	if stored.Decoded != nil || !s.keepsDecoded() {
		return stored
	}
	if value, extra := s.unmarshal(field, stored.Data); !extra {
		stored.Decoded = &plan.Decoded[V]{Codec: s.Codec, Value: value}
		if cell := s.Call.use(); cell != nil {
			cell.Remember(s.Name, field, stored)
			s.Call.done(nil)
		}
	}
	return stored
}

// Misfit ends the handler because an entry does not fit the store's type. The record waits.
func (s State[V]) Misfit(err error) {
	s.Call.mu.Lock()
	defer s.Call.mu.Unlock()
	panic(s.Call.refuse(failure.New(failure.Unavailable, fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", s.Name, s.Call.Record.Key, err))))
}

// maxDeferred bounds a value that is encoded only at the commit. A larger one is measured exactly.
const maxDeferred = 4 << 10

// Put adds or replaces an entry.
func (s State[V]) Put(field string, value V) (err error) {
	var v store.Value
	decoded, size, bounded := &plan.Decoded[V]{Codec: s.Codec, Value: value}, 0, false
	if s.Codec != nil && s.Codec.Bound != nil {
		size, bounded = s.Codec.Bound(&decoded.Value)
	}
	switch {
	case bounded && size <= maxDeferred:
	case s.Codec == nil:
		v.Data, err = json.Marshal(&decoded.Value)
	default:
		v.Data, err = decoded.Encode()
	}
	if err != nil {
		return s.Call.Refuse(fmt.Errorf("encoding state %s: %w", s.Name, err))
	} else if s.keepsDecoded() && (s.Codec.Unshare == nil || s.Codec.Unshare(&decoded.Value)) {
		v.Decoded = decoded
	}
	return s.write(field, v, size)
}

// Delete removes an entry, if it exists.
func (s State[V]) Delete(field string) error { return s.write(field, store.Value{}, 0) }

// write takes a bound on the size of a value that has no data.
func (s State[V]) write(field string, v store.Value, size int) error {
	c := s.Call
	if c.Record.Key == nil {
		return c.Refuse(fmt.Errorf("state %s belongs to a record's key, and this record has none", s.Name))
	} else if _, err := c.Lock(); err != nil {
		return err
	}
	defer c.Unlock()
	if c.held != nil && c.held.extra != nil {
		if err := s.keepExtra(field, &v); err != nil {
			return c.refuse(fmt.Errorf("storing state %s: %w", s.Name, err))
		}
	}
	return c.Write(s.Name, field, v, size)
}

// keepExtra gives a value the extra fields of the entry as the call has read it. It needs the lock.
func (s State[V]) keepExtra(field string, v *store.Value) error {
	stored := s.Call.held.extra[place{s.Name, field}]
	if stored == nil || !v.Exists() {
		delete(s.Call.held.extra, place{s.Name, field})
		return nil
	}
	data, err := v.Encoded()
	if err == nil {
		data, err = s.Codec.Keep(stored, data)
	}
	*v = store.Value{Data: data}
	return err
}

func plain[V any](data []byte) (value V, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}
