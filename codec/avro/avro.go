// Package avro is Avro's binary encoding, for listener.Format and listener.KeyFormat.
// Struct fields take the avro tags of github.com/iskorotkov/avro, the kept fork of
// hamba/avro, whose avrogen writes such structs from schemas.
//
// # Reading
//
// Schemas are parsed as leniently as Java parses them. Unlike Java, the writer's logical type
// counts too:
//
//   - A decimal, a timestamp or a time of day is converted to another scale or unit, and is
//     undecodable if that would round it.
//   - One logical type is never read as another. A value without one can be read as one, and the
//     other way round.
//   - A value is undecodable if it is too large for its Go type, is null for a struct that is no
//     pointer, is cut off, has bytes after its end, has an int beyond 32 bits, or is nested more
//     than 1,000 deep.
//
// If the whole schema is "bytes", the value follows the schema id with no length, as in Java. Give
// such a payload a named type, because a plain []byte gets the record's raw bytes. If a writer adds
// the length all the same, it arrives as a part of the value.
//
// # Writing
//
// A *big.Rat that does not fit the schema's scale is refused. A time is rounded down to the
// schema's unit.
package avro

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Format is plain Avro, with no framing, so writer and reader need the same schema.
func Format(schema string) codec.Format {
	p, err := newPlain(registry.Schema{Text: schema})
	if err != nil {
		return topology.Opener(func(*topology.Environment, reflect.Type) (codec.Format, error) { return nil, err })
	}
	return p
}

type plain struct {
	schema     *avrowire.Schema
	text       string
	hasDecimal bool
	// readers and writers have a *binding for each of the program's types that has come by.
	readers, writers sync.Map
}

func newPlain(schema registry.Schema) (*plain, error) {
	parsed, err := avrowire.Parse(schema)
	if err == nil {
		_, err = librarySchema(parsed)
	}
	if err != nil {
		return nil, fmt.Errorf("the Avro schema: %w", err)
	}
	return &plain{schema: parsed, text: schema.Text, hasDecimal: hasDecimal(parsed, map[*avrowire.Schema]bool{})}, nil
}

func (p *plain) Encode(_ codec.Place, value any) ([]byte, error) {
	b := p.binding(&p.writers, reflect.TypeOf(value), forWriting)
	if b.err != nil {
		return nil, b.err
	}
	defer b.lock()()
	data, err := b.api.Marshal(b.schema, value)
	if err == nil && b.adapted {
		err = avrowire.Check(p.schema, data)
	}
	if err == nil && p.hasDecimal {
		err = checkScales(p.schema, reflect.ValueOf(value))
	}
	return data, err
}

// KeyForm implements topology.Keyer.
func (p *plain) KeyForm() topology.KeyForm {
	return topology.KeyForm{Name: p.text, Encode: p.Encode, Decode: func(at codec.Place, data []byte, target any) error {
		if err := p.Decode(at, data, target); err != nil {
			return err
		}
		for _, f := range p.schema.Fields {
			if t := reflect.TypeOf(target).Elem(); t.Kind() == reflect.Struct {
				if _, found := structField(t, f); !found {
					return fmt.Errorf("%v has no field for %q", t, f.Name)
				}
			}
		}
		return nil
	}}
}

func (p *plain) Decode(_ codec.Place, data []byte, target any) error {
	t := reflect.TypeOf(target)
	if t == nil || t.Kind() != reflect.Pointer {
		return fmt.Errorf("cannot decode into %T, which is no pointer", target)
	}
	b := p.binding(&p.readers, t.Elem(), forReading)
	if b.err != nil {
		return b.err
	} else if err := avrowire.Check(p.schema, data); err != nil {
		return err
	}
	data, err := b.resolution.Apply(data)
	if err != nil {
		return err
	}
	defer b.lock()()
	return b.api.Unmarshal(b.schema, data, target)
}

func (p *plain) binding(known *sync.Map, t reflect.Type, adapt adaptation) *binding {
	b, ok := known.Load(t)
	if !ok {
		b, _ = known.LoadOrStore(t, bind(p.schema, t, adapt))
	}
	return b.(*binding)
}
