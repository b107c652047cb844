// Package store holds one partition's state. The changelog in Kafka is the truth, and a
// [Store] is a copy of it: in memory here, or on disk in package disk. Handlers work on [Cells]
// over that, whose changes wait in a [Journal] until they are committed.
package store

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Key identifies one entry.
type Key = changelog.Key

// Value is an entry's content. The zero value is a missing entry.
type Value struct {
	// Data is as the changelog has it. There may be Decoded without it.
	Data []byte
	// Decoded, unless nil, saves decoding Data. A store may drop it.
	Decoded Decoded
	// Change is the changelog record that wrote the value. A store may drop it.
	Change *record.Out
}

// Exists reports whether there is an entry.
func (v Value) Exists() bool { return v.Data != nil || v.Decoded != nil }

// Decoded is a value in its Go type. One that stands without its Data never changes.
type Decoded interface{ Encode() ([]byte, error) }

// Encoded returns the value as the changelog has it.
func (v Value) Encoded() ([]byte, error) {
	if v.Data != nil || v.Decoded == nil {
		return v.Data, nil
	}
	return v.Decoded.Encode()
}

// Entry is one field of a record key's state.
type Entry struct {
	Field string
	Value
}

// Found is an entry in the answer to a query. Replicas send each other these as JSON.
type Found struct {
	Store string `json:"store"`
	Field []byte `json:"field"`
	Data  []byte `json:"data"`
}

// ErrUnavailable marks a query that has no current answer for now.
var ErrUnavailable = errors.New("the key's state is unavailable")

// Store has one user at a time, beside whom Committed may run. But for [Packing], any number may read it together.
type Store interface {
	Get(Key) (Value, error)
	// Put makes a change, which Committed is to follow.
	Put(Key, Value)
	// Page appends to an empty page, up to its capacity, the entries of from's store and record
	// key in the order of their fields, starting at from's. A page that is not full is the last.
	Page(from Key, page []Entry) ([]Entry, error)
	// Len counts the entries of a key's store and record key.
	Len(Key) (int, error)
	// Each visits a store's entries for all record keys, before the store has other users.
	Each(store string, visit func(Key, Value) error) error

	// Restore applies records of the changelog, in its order.
	Restore([]*record.Record) error
	// Restored follows the last of them, and reports whether the store has no entries.
	Restored() (empty bool, err error)
	// Committed follows a transaction that began after since, with the partition's records in it.
	Committed(outs []*record.Out, since time.Time)
	Close() error
}

// Provider opens the stores of one listener.
type Provider interface {
	// Open returns a partition's store, once its last user has closed it, with the offset from
	// which it lacks the changelog. Damage that is found later goes to damaged, from any
	// goroutine, and the next Open starts afresh.
	Open(ctx context.Context, partition int32, log Changelog, damaged func(error)) (_ Store, from int64, _ error)
	// Full returns how little room is left, if changes should wait for more.
	Full() error
	// Close follows that of all stores.
	Close() error
}

// Changelog is a partition of it as it is Now.
type Changelog struct {
	Low, High int64
	Now       time.Time
	// TopicID and TombstonesLast, which is how long compaction keeps one, are set only
	// for state on disk.
	TopicID        string
	TombstonesLast time.Duration
}

// DiskSettings say where and how one listener keeps its state on disk.
type DiskSettings struct {
	Dir        string
	CacheBytes int
	// Partitions is how many may come to share the cache.
	Partitions int
	Log        *zap.Logger
	// Opened hears whether each partition found its state there.
	Opened func(warm bool)
}
