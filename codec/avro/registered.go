package avro

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Registered is Avro as Confluent's serializers frame it, with the registry at
// SCHEMA_REGISTRY_URL. Records are written in the given schema, under the subject
// "<topic>-value" or "<topic>-key". They are read in the schema that they name and
// resolved to the given one, so fields can come and go as Avro's rules allow. A decimal
// or a time is converted to the given scale or unit, or is undecodable if that would
// change it.
//
// Schemas are cached. While the registry cannot answer, records wait.
//
// A [codec.Registration] chooses another subject name strategy or context, or
// lists the schemas that this one refers to.
func Registered(schema string, registration ...codec.Registration) codec.Format {
	return topology.Opener(func(env *topology.Environment, _ reflect.Type) (codec.Format, error) {
		as, err := registry.Chosen(registration)
		if err != nil {
			return nil, err
		}
		f := &registered{schema: registry.Schema{Text: avrowire.Plain(schema), References: as.References}}
		if f.own, err = newPlain(f.schema); err != nil {
			return nil, err
		}
		if f.registry, err = registry.Open(env, as); err != nil {
			return nil, err
		}
		f.writers = registry.NewWriters(f.registry, f.compile)
		return f, errors.Join(f.registry.Required(), f.registry.CheckName(f.own.schema.Name))
	})
}

type registered struct {
	registry *registry.Registry
	schema   registry.Schema
	own      *plain
	writers  *registry.Writers[writer]
}

// writer is the schema that a record names, and the way from it to the service's.
type writer struct {
	schema     *avrowire.Schema
	resolution avrowire.Resolution
	// dropped is a field that the service's schema lacks, or "".
	dropped string
	// back is the way to it, for writing.
	back func() (avrowire.Resolution, error)
}

func (f *registered) compile(written registry.Schema) (writer, error) {
	schema, err := avrowire.Parse(written)
	if err != nil {
		return writer{}, err
	}
	back := sync.OnceValues(func() (_ avrowire.Resolution, err error) {
		if field := avrowire.Dropped(f.own.schema, schema); field != "" {
			err = fmt.Errorf("it has no field %s", field)
		}
		return avrowire.Resolve(f.own.schema, schema), err
	})
	return writer{schema, avrowire.Resolve(schema, f.own.schema), avrowire.Dropped(schema, f.own.schema), back}, nil
}

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := f.own.Encode(at, value)
	if err != nil {
		return nil, err
	} else if f.registry.UsesLatest() {
		return f.inLatest(at, data)
	}
	frame, err := f.registry.Frame(at, f.own.schema.Name, f.schema)
	return slices.Concat(frame, avrowire.Framed(f.own.schema, data)), err
}

// inLatest converts data of the service's schema to the subject's latest version.
func (f *registered) inLatest(at codec.Place, data []byte) ([]byte, error) {
	frame, latest, err := f.writers.Latest(at, f.own.schema.Name)
	if err != nil {
		return nil, err
	}
	back, err := latest.back()
	if err == nil {
		data, err = back.Apply(data)
	}
	if err != nil {
		return nil, codec.Unavailable(fmt.Errorf("the latest version of its subject cannot hold the value: %w", err))
	}
	return slices.Concat(frame, avrowire.Framed(latest.schema, data)), nil
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	data, _, err := f.resolve(at, data)
	if err != nil {
		return err
	}
	return f.own.Decode(at, data, target)
}

// resolve returns a record's data in the service's schema.
func (f *registered) resolve(at codec.Place, data []byte) (_ []byte, from writer, _ error) {
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		return nil, from, err
	}
	if from, err = f.writers.Get(at, framed.Ref); err == nil {
		data, err = from.resolution.Apply(avrowire.Payload(from.schema, framed.Payload))
		if err == nil && !f.writers.Proven(at) {
			err = avrowire.Check(f.own.schema, data)
		}
		if err != nil {
			err = fmt.Errorf("from schema %v: %w", framed.Ref, err)
		}
	}
	return data, from, f.writers.Decoded(at, framed.Ref, err)
}

// KeyForm implements topology.Keyer.
func (f *registered) KeyForm() topology.KeyForm {
	own := f.own.KeyForm()
	return topology.KeyForm{Name: "registered " + own.Name, Encode: own.Encode, Decode: func(at codec.Place, data []byte, target any) error {
		data, from, err := f.resolve(at, data)
		if err != nil {
			return err
		} else if from.dropped != "" {
			return fmt.Errorf("its schema has the field %q, which the table's lacks", from.dropped)
		}
		return own.Decode(at, data, target)
	}}
}

var _ topology.Namer = (*registered)(nil)

func (f *registered) NameSource() (string, error) { return "Avro " + f.registry.Context(), nil }

// TypeName returns the full name of the type that a record holds, also where its schema
// is a union of several.
func (f *registered) TypeName(at codec.Place, data []byte) (string, error) {
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		return "", err
	}
	from, err := f.writers.Get(at, framed.Ref)
	if err != nil {
		return "", err
	}
	held, err := avrowire.BranchOf(from.schema, framed.Payload)
	if err != nil {
		return "", err
	}
	return held.String(), nil
}
