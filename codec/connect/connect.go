// Package connect reads what Kafka Connect and Debezium write, for listener.Format,
// listener.KeyFormat and state.ReadTable.
//
// Declare a struct for the row, with json tags for the columns' names. A handler takes the row, a
// pointer to it, which is nil for a deletion, or a [Change] of it. A decimal's field is a
// decimal.Decimal of github.com/shopspring/decimal, that of a date or a timestamp is a time.Time,
// and that of a time of day or an interval is a time.Duration.
//
// JSON without a schema does not say how those are written. There the field needs a tag:
// connect:"scale=2" for a decimal in base64, or one of connect:"days", "seconds", "millis", "micros"
// and "nanos" for a count.
// A row is undecodable without the tag, or if its time shows that the tag names the wrong unit.
//
// # Columns
//
// Fields are matched by their json tags, also for Avro. A column without a field is ignored. A row
// that lacks a field's column is undecodable, unless that field is a pointer, a [Maybe] or has
// omitempty. A null leaves a field zero. A decimal can also be a string, and PostgreSQL's infinity
// must be. A JSON column fits a struct, map, slice, json.RawMessage or string, and MySQL's BOOLEAN
// a bool. A time without a zone is in UTC. A key of several columns needs a struct.
//
// Only Debezium's own placeholder marks a column as left out. In a delete, PostgreSQL's connector
// makes up a null or a zero for each column beyond the key, so [Change.Unknown] lists all such
// columns. Where it writes a column's default instead, that cannot be detected.
//
// # Deletes and truncates
//
// A delete is the operation d, the field __deleted, a null payload or a tombstone. For a handler
// that takes the row itself, it is a dead letter, unless listener.OnTombstone takes it. A truncate
// is a dead letter for any handler that does not take a [Change].
//
// A table reads its keys with this format too. It keeps a column that an update has left out from
// the row before, and if compaction has removed that row, Get fails unless the field is a Maybe. A
// truncate hides the rows of all partitions that are older, by their timestamps and then their
// position in the database's log. It has no key, so its topic cannot be compacted: give that
// retention.ms=-1.
//
// In a test, listenertest's Send takes a row, a Change, or the connector's bytes.
package connect

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/connectdata"
	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Format reads the keys and values of Connect's JsonConverter, with or without schemas, and those of
// the AvroConverter, with the registry at SCHEMA_REGISTRY_URL. A value is a row, or Debezium's change
// event. A key of one column can be read as that column's type.
//
// It is not for outputs. A [codec.Registration] chooses the registry's context.
func Format(registration ...codec.Registration) codec.Format {
	return topology.Opener(func(env *topology.Environment, t reflect.Type) (codec.Format, error) {
		as, err := registry.Chosen(registration)
		if err != nil {
			return nil, err
		}
		r, err := registry.Open(env, as)
		if err != nil {
			return nil, err
		}
		f := &format{writers: registry.NewWriters(r, func(s registry.Schema) (connectdata.Avro, error) {
			written, err := avrowire.Parse(s)
			return connectdata.NewAvro(written), err
		})}
		if t == nil {
			return f, nil
		}
		f.changes = t.Implements(changeType) || reflect.PointerTo(t).Implements(changeType)
		return f, checkTags(t, map[reflect.Type]bool{})
	})
}

type format struct {
	json    connectdata.JSON
	writers *registry.Writers[connectdata.Avro]
	// changes is set if it was opened for a Change.
	changes bool
}

var (
	_ topology.Changes = (*format)(nil)
	_ topology.Keyer   = (*format)(nil)
	_ topology.Writer  = (*format)(nil)
)

// read returns a plain value. No JSON starts as a registry's frame does.
func (f *format) read(at codec.Place, data []byte) (any, error) {
	if data == nil {
		return nil, nil
	}
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		value, _, err := f.json.Read(data)
		return value, err
	}
	var value any
	writer, err := f.writers.Get(at, framed.Ref)
	if err == nil {
		value, err = writer.Read(framed.Payload)
	}
	return value, f.writers.Decoded(at, framed.Ref, err)
}

func (f *format) event(at codec.Place, data []byte) (connectdata.Event, error) {
	value, err := f.read(at, data)
	if err != nil {
		return connectdata.Event{}, err
	}
	e, err := connectdata.EventOf(value)
	e.After = connectdata.Completed(e.After, e.Before)
	return e, err
}

func (f *format) Decode(at codec.Place, data []byte, target any) error {
	if at.Key {
		_, err := f.key(at, data, target)
		return err
	}
	e, err := f.event(at, data)
	if err != nil {
		return err
	}
	switch c, isChange := target.(change); {
	case isChange:
		return c.read(e, data == nil)
	case e.Op == string(Delete):
		return topology.ErrDeleted
	case e.Op == string(Truncate):
		return errors.New("the value says that the whole table was truncated; to handle that, take a connect.Change")
	}
	return new(filler).fill(reflect.ValueOf(target).Elem(), e.After, "")
}

// key also returns the columns that it has read into a struct.
func (f *format) key(at codec.Place, data []byte, target any) (connectdata.Object, error) {
	value, err := f.read(at, data)
	if err != nil {
		return nil, err
	} else if value == nil {
		return nil, errors.New("the key is null")
	}
	v := reflect.ValueOf(target).Elem()
	columns, isStruct := value.(connectdata.Object)
	if isStruct && len(jsonvalue.Fields(v.Type())) == 0 && v.Kind() != reflect.Map && v.Kind() != reflect.Interface {
		if len(columns) != 1 {
			return nil, fmt.Errorf("the key has %d columns, so it needs a struct", len(columns))
		}
		for _, value = range columns {
			columns = nil
		}
	}
	return columns, new(filler).fill(v, value, "")
}

func (f *format) KeyForm() topology.KeyForm {
	return topology.KeyForm{Name: "Connect", Encode: f.Encode, Decode: func(at codec.Place, data []byte, target any) error {
		columns, err := f.key(at, data, target)
		t := reflect.TypeOf(target).Elem()
		for name := range columns {
			if _, found := jsonvalue.FieldFor(jsonvalue.Fields(t), name); !found && err == nil && t.Kind() == reflect.Struct {
				return fmt.Errorf("%v has no field for the column %.60q", t, name)
			}
		}
		return err
	}}
}

func (f *format) DecodesTombstones() bool { return f.changes }

func (f *format) Change(at codec.Place, data []byte) (topology.Change, error) {
	e, err := f.event(at, data)
	c := topology.Change{Truncates: err == nil && e.Op == string(Truncate), Position: e.Position()}
	if err != nil || e.After == nil {
		return c, err
	}
	if c.Row = connectdata.Marshal(e.After); connectdata.Incomplete(e.After) {
		c.Complete = func(previous []byte) []byte {
			// If that cannot be read, the columns stay left out.
			earlier, _ := connectdata.Parse(previous)
			return connectdata.Marshal(connectdata.Completed(e.After, earlier))
		}
	}
	return c, nil
}

func (*format) DecodeRow(row []byte, target any) error {
	value, err := connectdata.Parse(row)
	if err != nil {
		return err
	}
	return new(filler).fill(reflect.ValueOf(target).Elem(), value, "")
}

func (*format) CheckWriting() error {
	return errors.New("connect.Format only reads; write for a sink connector with codec.JSON or avro.Registered")
}

// Encode writes JSON without a schema, for the keys of a table and for tests.
func (*format) Encode(_ codec.Place, value any) ([]byte, error) {
	plain, err := plainOf(reflect.ValueOf(value))
	return connectdata.Marshal(plain), err
}
