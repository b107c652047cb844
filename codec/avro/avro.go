// Package avro is Avro's binary encoding, for listener.Format and listener.KeyFormat.
// Struct fields take the avro tags of github.com/iskorotkov/avro, the kept fork of
// hamba/avro, whose avrogen writes such structs from schemas.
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
