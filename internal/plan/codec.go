package plan

import "github.com/headwater/headwater/internal/state/store"

// Codec is how one app stores the entries of a [Store].
type Codec struct {
	// Typed is a *TypedCodec of the entries' type.
	Typed any
	// InMemory is zero for windows and timers.
	InMemory store.Codec
	// JSON returns an entry as the JSON of the type that it is read as.
	JSON func([]byte) ([]byte, error)
}

// TypedCodec is for entries of type V.
type TypedCodec[V any] struct {
	Marshal func(*V) ([]byte, error)
	// Unmarshal reports whether the data has extra fields that V lacks. Keep then adds those to the
	// data that is to replace it.
	Unmarshal func([]byte) (_ V, extra bool, _ error)
	Keep      func(stored, next []byte) ([]byte, error)
	// KeepDecoded has values kept as a *V where the store has room.
	KeepDecoded bool
	// Unshare replaces all that a value refers to by copies, if it can. It is nil where an
	// assignment copies everything.
	Unshare func(*V) bool
	// Bound, unless nil, returns the most bytes that Marshal gives for a value, or false if that may fail.
	// Such a value need not be encoded until it is committed.
	Bound func(*V) (int, bool)
}

// Decoded implements store.Decoded.
type Decoded[V any] struct {
	Codec *TypedCodec[V]
	Value V
}

// Encode gives the value's entry.
func (d *Decoded[V]) Encode() ([]byte, error) { return d.Codec.Marshal(&d.Value) }

// CodecOf returns the codec of the listener's store with that name, or nil unless it holds V.
func CodecOf[V any](l *Listener, name string) *TypedCodec[V] {
	for i, s := range l.Stores {
		if s.Name == name {
			typed, _ := l.Codecs[i].Typed.(*TypedCodec[V])
			return typed
		}
	}
	return nil
}
