package avro

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hamba/avro/v2"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/topology"
)

// Registered is Avro as Confluent's serializers frame it, with the registry at
// SCHEMA_REGISTRY_URL. Records are written in the given schema, under the subject
// "<topic>-value" or "<topic>-key". They are read in the schema that they name and
// resolved to the given one, so fields can come and go as Avro's rules allow.
//
// Schemas are cached. While the registry cannot answer, records wait.
func Registered(schema string) codec.Format {
	return topology.Opener(func(env *topology.Environment, _ reflect.Type) (codec.Format, error) {
		parsed, err := parse(schema)
		if err != nil {
			return nil, err
		}
		r, err := registry.Open(env, codec.Registration{})
		if err != nil {
			return nil, err
		}
		f := &registered{registry: r, schema: registry.Schema{Text: schema}, own: newPlain(parsed)}
		f.writers = registry.NewWriters(r, f.writer)
		return f, r.Required()
	})
}

type registered struct {
	registry *registry.Registry
	schema   registry.Schema
	own      plain
	writers  *registry.Writers[writer]
}

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := f.own.Encode(at, value)
	if err != nil {
		return nil, err
	}
	frame, err := f.registry.Frame(at, "", f.schema)
	return slices.Concat(frame, data), err
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		return err
	}
	ref, payload := framed.Ref, framed.Payload
	from, err := f.writers.Get(at, ref)
	if err != nil {
		return err
	}
	if from.resolve != nil {
		if err := check(from.schema, payload); err != nil {
			return err
		}
		w := walk(payload)
		if payload = from.resolve(&w, make([]byte, 0, 2*len(payload)+64)); w.err != nil {
			return fmt.Errorf("from schema %v: %w", ref, w.err)
		}
	}
	return f.own.Decode(at, payload, target)
}

// writer is the schema that a record names.
type writer struct {
	schema avro.Schema
	// resolve is nil if that is the service's own.
	resolve step
}

func (f *registered) writer(written registry.Schema) (writer, error) {
	if err := written.In(registry.Avro); err != nil {
		return writer{}, err
	}
	named := &avro.SchemaCache{}
	for _, imported := range written.Imports() {
		if _, err := avro.ParseWithCache(imported.Schema, "", named); err != nil {
			return writer{}, err
		}
	}
	schema, err := avro.ParseWithCache(written.Text, "", named)
	if err != nil || schema.Fingerprint() == f.own.schema.Fingerprint() {
		return writer{}, err
	}
	return writer{schema, resolver{}.step(schema, f.own.schema)}, nil
}
