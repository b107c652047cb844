package avro

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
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
		r, err := registry.Open(env)
		return &registered{registry: r, text: schema, own: newPlain(parsed)}, err
	})
}

type registered struct {
	registry *registry.Registry
	text     string
	own      plain
	frames   registry.Cache[string, []byte]
	writers  registry.Cache[registry.Ref, writer]
}

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := f.own.Encode(at, value)
	if err != nil {
		return nil, err
	}
	subject := registry.Subject(at)
	frame, err := f.frames.Get(f.registry, subject, func() ([]byte, error) {
		find := f.registry.Client.GetID
		if f.registry.AutoRegister {
			find = f.registry.Client.Register
		}
		id, err := find(subject, schemaregistry.SchemaInfo{Schema: f.text}, false)
		if err != nil {
			return nil, fmt.Errorf("subject %s: %w", subject, err)
		}
		return registry.Frame(id), nil
	})
	return slices.Concat(frame, data), err
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	ref, payload, err := registry.Unframe(at, data, false)
	if err != nil {
		return err
	}
	from, err := f.writers.Get(f.registry, ref, func() (writer, error) { return f.writer(ref) })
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

func (f *registered) writer(ref registry.Ref) (writer, error) {
	info, err := f.registry.Schema(ref)
	if err != nil {
		return writer{}, err
	}
	schema, err := f.assemble(info, &avro.SchemaCache{}, map[schemaregistry.Reference]bool{})
	if err != nil || schema.Fingerprint() == f.own.schema.Fingerprint() {
		return writer{}, err
	}
	return writer{schema, resolver{}.step(schema, f.own.schema)}, nil
}

// assemble parses a schema after those that it refers to.
func (f *registered) assemble(info schemaregistry.SchemaInfo, named *avro.SchemaCache, seen map[schemaregistry.Reference]bool) (avro.Schema, error) {
	if info.SchemaType != "" && info.SchemaType != "AVRO" {
		return nil, registry.Final{Err: fmt.Errorf("its schema is not Avro but %s", info.SchemaType)}
	}
	for _, ref := range info.References {
		if seen[ref] {
			continue
		}
		seen[ref] = true
		inner, err := f.registry.Client.GetSchemaMetadataIncludeDeleted(ref.Subject, ref.Version, true)
		if err == nil {
			_, err = f.assemble(inner.SchemaInfo, named, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	schema, err := avro.ParseWithCache(info.Schema, "", named)
	if err != nil {
		return nil, registry.Final{Err: fmt.Errorf("its schema is not Avro: %w", err)}
	}
	return schema, nil
}
