package avro

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/topology"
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
}

func (f *registered) compile(written registry.Schema) (writer, error) {
	schema, err := avrowire.Parse(written)
	if err != nil {
		return writer{}, err
	}
	return writer{schema, avrowire.Resolve(schema, f.own.schema)}, nil
}

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := f.own.Encode(at, value)
	if err != nil {
		return nil, err
	}
	frame, err := f.registry.Frame(at, f.own.schema.Name, f.schema)
	return slices.Concat(frame, avrowire.Framed(f.own.schema, data)), err
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	framed, from, err := f.unframe(at, data)
	if err != nil {
		return err
	}
	if data, err = from.resolution.Apply(avrowire.Payload(from.schema, framed.Payload)); err != nil {
		return fmt.Errorf("from schema %v: %w", framed.Ref, err)
	}
	return f.own.Decode(at, data, target)
}

func (f *registered) unframe(at codec.Place, data []byte) (framed registry.Framed, from writer, err error) {
	if framed, err = registry.Unframe(at, data, false); err == nil {
		from, err = f.writers.Get(at, framed.Ref)
	}
	return framed, from, err
}

var _ topology.Namer = (*registered)(nil)

func (f *registered) NameSource() (string, error) { return "Avro " + f.registry.Context(), nil }

// TypeName returns the full name of the type that a record holds, also where its schema
// is a union of several.
func (f *registered) TypeName(at codec.Place, data []byte) (string, error) {
	framed, from, err := f.unframe(at, data)
	if err != nil {
		return "", err
	}
	held, err := avrowire.BranchOf(from.schema, framed.Payload)
	if err != nil {
		return "", err
	}
	return held.String(), nil
}
