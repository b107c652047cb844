package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// ReadTable keeps a copy of a compacted topic in every replica, and lets any constructor of the
// app take a [Table] of K and V. Pass it to app.Run. The listeners start, and the app is ready,
// once its tables are loaded.
//
// The options can be listener.Format, listener.KeyFormat, [RowsExpire], [History], and disk.State for a table
// that is larger than memory or should restart warm.
//
//   - Keys are decoded as they are read, so Get finds one however its JSON is spaced or ordered,
//     and whichever schema id it has. Records without a key are passed over.
//   - A key that cannot be decoded, or has a part for which K has no field, makes Get fail for
//     missing keys until a tombstone deletes it. So does a topic whose keys are all binary where K
//     is text, or whose records all lack a key.
//   - After the topic has grown, a key's record with the later timestamp counts. To delete such a
//     key for good, write a tombstone to its old partition too.
//   - If the topic is truncated or recreated, the service stops, and reads it anew at its next
//     start.
//   - A copy on disk is read anew if it is damaged, was read with another key type or format, or is
//     older than half the topic's delete.retention.ms. Damage that a read finds stops the service.
//     While the disk is full, handlers that use the table wait.
//
// By default keys are text and values are JSON. A tombstone removes its key.
func ReadTable[K, V any](topic string, options ...listener.Option) fx.Option {
	d := &topology.Declaration{Injected: map[reflect.Type]any{}}
	for _, option := range options {
		option.Declare(d)
	}
	declared := plan.Table{Topic: topic, Disk: d.Disk, Formats: d.Policy.Formats, RowsExpire: d.RowsExpire, History: d.History, Time: d.Time}
	if (d.History != 0 || d.Time != nil) && (d.History <= 0 || d.Timings != 1 || d.Time.Arrival || d.Time.Step || d.RowsExpire || d.Errors != nil) {
		return fx.Error(fmt.Errorf("table %s: state.History must be positive, needs either listener.Lateness or listener.OutOfOrder, and cannot go with state.RowsExpire", topic))
	} else if d.Time != nil && len(d.Stores) == 1 {
		d.History, d.Time, d.Timings, d.ExactlyOnce, d.Stores, d.Codecs = 0, nil, 0, false, nil, nil
	}
	d.Disk, d.Policy.Formats, d.RowsExpire = nil, plan.Formats{}, false
	if !reflect.DeepEqual(d, &topology.Declaration{Injected: map[reflect.Type]any{}}) {
		return fx.Error(fmt.Errorf("table %s: its options can only be listener.Format, listener.KeyFormat, state.RowsExpire and disk.State, or state.History with its lateness", topic))
	}
	return fx.Options(
		fx.Supply(fx.Annotate(topology.Declared{Table: &declared}, fx.ResultTags(topology.DeclaredGroup))),
		fx.Provide(
			func(env *topology.Environment) (Table[K, V], error) { return openTable[K, V](env, declared) },
			fx.Annotate(func(t Table[K, V]) *plan.Table { return t.table }, fx.ResultTags(topology.TablesGroup)),
		),
	)
}

// RowsExpire lets [ReadTable] read a topic with a finite retention, which it otherwise refuses. A
// replica then has the rows that the topic held when it first read them, so one that starts later
// can lack rows that the others still have.
func RowsExpire() listener.Option {
	return topology.Option(func(d *topology.Declaration) { d.RowsExpire = true })
}

// History has [ReadTable] keep each version of a row until that long after it was replaced, for [Table.At]. A version's
// time is its record's timestamp. The table also needs listener.Lateness or listener.OutOfOrder, to know when it has all
// versions up to a time, and its topic needs a min.compaction.lag.ms that is at least as long as the history.
func History(d time.Duration) listener.Option {
	return topology.Option(func(declared *topology.Declaration) { declared.History = cmp.Or(d, -1) })
}

// ErrNoHistory is in the error of a [Table.At] for a time that the table's history no longer reaches. Returned by
// the handler, it dead-letters the record at once.
var ErrNoHistory = plan.ErrNoHistory

func openTable[K, V any](env *topology.Environment, t plan.Table) (Table[K, V], error) {
	var errs [3]error
	t.Topic, errs[0] = env.Topic(t.Topic)
	values, keys := cmp.Or(t.Formats.Value, codec.Default), codec.Text
	t.Formats.Value, errs[1] = env.Open(values, reflect.TypeFor[V]())
	if changes, ok := t.Formats.Value.(topology.Changes); ok && changes.DecodesTombstones() {
		errs[1] = errors.New("its values are rows, so declare the row's type in place of a connect.Change")
	} else if ok {
		keys = values
	}
	t.Formats.Key, errs[2] = env.Open(cmp.Or(t.Formats.Key, keys), reflect.TypeFor[K]())
	if err := errors.Join(errs[:]...); err != nil {
		return Table[K, V]{}, topology.ConfigError{Err: fmt.Errorf("table %s: %w", t.Topic, err)}
	}
	table := Table[K, V]{table: &t, topic: env.FullName(t.Topic), reading: &reading[V]{validate: binding.Validator(reflect.TypeFor[V]()), rows: newRowCache[V]()}}
	t.Keys, table.encodeKey = keysOf[K](t.Formats.Key)
	return table, nil
}

// Table is a read-only view of a compacted topic: the latest value of each key. It is safe for
// concurrent use, in handlers and anywhere else.
type Table[K, V any] struct {
	table *plan.Table
	topic string
	*reading[V]
}

// reading is behind a pointer, so that tables can be compared.
type reading[V any] struct {
	rows      *rowCache[V]
	encodeKey func(codec.Place, any) ([]byte, error)
	validate  func(reflect.Value) error
}

// Get returns a key's value, and whether it has one. It waits until the table is loaded. In a
// handler it sees every row that was committed before the record was fetched, and waits for them
// if need be. Elsewhere it answers at once, from a copy that follows the topic closely.
//
// The error is that of ctx, or says why the value cannot be read or fails its Validate method. A key
// without a value is an error too if the topic has keys that cannot be read as a K.
//
// In a handler it also waits for a transaction that is open on the topic. The value is a copy, so the
// caller may change it.
func (t Table[K, V]) Get(ctx context.Context, key K) (value V, ok bool, _ error) {
	return t.lookUp(key, func(encoded []byte) ([]byte, error) { return t.table.Get(ctx, encoded) })
}

// At returns the value that a key had at a time, such as the record's [EventTime], and whether it had one. A change at that
// very time counts. It waits until the table has every change up to then, so the answer does not depend on when it is asked.
//
// The table needs [History]. Before that starts, the error is [ErrNoHistory], unless the key has not changed since the time.
func (t Table[K, V]) At(ctx context.Context, key K, at time.Time) (value V, ok bool, _ error) {
	return t.lookUp(key, func(encoded []byte) ([]byte, error) {
		if t.table.History == 0 {
			return nil, fmt.Errorf("table %s keeps no earlier versions; give state.ReadTable the option state.History", t.topic)
		} else if err := timeline.Check("the time of a look-up", at); err != nil {
			return nil, listener.Permanent(err)
		}
		return t.table.At(ctx, encoded, at)
	})
}

func (t Table[K, V]) lookUp(key K, find func(encoded []byte) ([]byte, error)) (value V, ok bool, _ error) {
	if t.table == nil || t.table.Get == nil {
		return value, false, errors.New("a table must be injected, and can be read from the app's start hooks on")
	}
	encoded, err := t.encodeKey(codec.Place{Topic: t.topic, Key: true}, key)
	if err != nil {
		return value, false, fmt.Errorf("encoding a key of table %s: %w", t.topic, err)
	}
	data, err := find(encoded)
	if data == nil {
		return value, false, err
	} else if value, err = t.rows.get(data, t.decode); err != nil {
		return *new(V), false, fmt.Errorf("decoding the value of key %.100q in table %s: %w", encoded, t.topic, err)
	}
	return value, true, nil
}

func (t Table[K, V]) decode(data []byte) (V, error) {
	value, err := decodeWith[V](func(target any) error {
		if changes, ok := t.table.Formats.Value.(topology.Changes); ok {
			return changes.DecodeRow(data, target)
		}
		return t.table.Formats.Value.Decode(codec.Place{Topic: t.topic}, data, target)
	})
	if err == nil {
		err = t.validate(reflect.ValueOf(&value).Elem())
	}
	return value, err
}
