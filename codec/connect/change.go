package connect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/format/connectdata"
)

// Op is what has happened to a row.
type Op string

// The operations. All but Upsert have Debezium's letters.
const (
	// Read is a row of a snapshot.
	Read   Op = "r"
	Create Op = "c"
	Update Op = "u"
	Delete Op = "d"
	// Truncate deletes all rows of the table. Its record has no key.
	Truncate Op = "t"
	// Upsert is a row that does not say whether it is new, as from a JDBC connector.
	Upsert Op = "upsert"
)

// Change is a handler's payload that says what has happened to a row of type T.
type Change[T any] struct {
	Op Op
	// Before is nil if the connector has not sent the old row. It may be incomplete: see Unknown.
	Before *T
	// Unknown lists the columns for which Before has no value from the database. Their fields are zero.
	Unknown []string
	// After is nil for Delete and Truncate. It has passed its Validate method.
	After *T
	// Tombstone is set for a Delete that is a record with a null value. Unless told not to,
	// Debezium sends one after each Delete of its own.
	Tombstone bool
	// Source is zero unless the value is Debezium's change event.
	Source Source
}

// Source is where and when a change was made.
type Source struct {
	Database, Schema, Table string
	// Time is zero where the connector has none, as in some snapshots.
	Time time.Time
}

// change is a *Change of any type.
type change interface {
	read(e connectdata.Event, tombstone bool) error
}

var changeType = reflect.TypeFor[change]()

func (c *Change[T]) read(e connectdata.Event, tombstone bool) error {
	*c = Change[T]{Op: cmp.Or(Op(e.Op), Upsert), Tombstone: tombstone, Source: sourceOf(e.Source)}
	if e.Before != nil {
		// For the columns beyond the key, PostgreSQL's connector makes up a null or a zero. The
		// rewritten deletion of a flat row does not say which connector it is from.
		f := filler{partial: true, madeUp: c.Op == Delete && (e.Source == nil || e.Source["connector"] == "postgresql")}
		if err := f.fill(reflect.ValueOf(&c.Before).Elem(), e.Before, ""); err != nil {
			return fmt.Errorf("before: %w", err)
		}
		c.Unknown = f.unknown
	}
	if e.After == nil {
		return nil
	} else if err := new(filler).fill(reflect.ValueOf(&c.After).Elem(), e.After, ""); err != nil {
		return err
	} else if v, ok := any(c.After).(interface{ Validate() error }); ok {
		return v.Validate()
	}
	return nil
}

func sourceOf(o connectdata.Object) (s Source) {
	s.Database, _ = o["db"].(string)
	s.Schema, _ = o["schema"].(string)
	s.Table, _ = o["table"].(string)
	number, _ := o["ts_ms"].(json.Number)
	if millis, err := number.Int64(); err == nil && millis > 0 {
		s.Time = time.UnixMilli(millis).UTC()
	}
	return s
}

func (c Change[T]) plain() (any, error) {
	before, beforeErr := plainOf(reflect.ValueOf(c.Before))
	after, err := plainOf(reflect.ValueOf(c.After))
	if c.Op == Upsert {
		return after, err
	}
	source := connectdata.Object{"db": c.Source.Database, "schema": c.Source.Schema, "table": c.Source.Table, "ts_ms": max(c.Source.Time.UnixMilli(), 0)}
	return connectdata.Object{"op": c.Op, "before": before, "after": after, "source": source}, errors.Join(beforeErr, err)
}

// Maybe is the field for a column that the connector may leave out, such as a large one of PostgreSQL
// that an update has not changed. With any other field, such a row is undecodable.
type Maybe[T any] struct {
	Value T
	// Known is false if the column was left out.
	Known bool
}

// maybe is a *Maybe of any type.
type maybe interface {
	// know sets Known, and returns Value.
	know() reflect.Value
}

func (m *Maybe[T]) know() reflect.Value {
	m.Known = true
	return reflect.ValueOf(&m.Value).Elem()
}

func (m Maybe[T]) plain() (any, error) {
	if !m.Known {
		return connectdata.Placeholder, nil
	}
	return plainOf(reflect.ValueOf(m.Value))
}
