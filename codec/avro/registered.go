package avro

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/hamba/avro/v2"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/registry"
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
		return &registered{registry: r, text: schema, own: plain{parsed}}, err
	})
}

type registered struct {
	registry *registry.Registry
	text     string
	own      plain
	frames   registry.Cache[string, []byte]
	readers  registry.Cache[registry.Ref, plain]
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
	reader, err := f.readers.Get(f.registry, ref, func() (plain, error) {
		info, err := f.registry.Schema(at, ref)
		if err != nil {
			return plain{}, err
		}
		writer, err := f.assemble(info, &avro.SchemaCache{}, map[schemaregistry.Reference]bool{})
		if err != nil {
			return plain{}, err
		}
		resolved, err := avro.NewSchemaCompatibility().Resolve(f.own.schema, writer)
		if err != nil {
			return plain{}, registry.Final{Err: fmt.Errorf("schema %v cannot be read as this service's: %w", ref, err)}
		}
		return plain{resolved}, nil
	})
	if err != nil {
		return err
	}
	return reader.Decode(at, payload, target)
}

// assemble parses a schema after those that it refers to.
func (f *registered) assemble(info schemaregistry.SchemaInfo, named *avro.SchemaCache, seen map[schemaregistry.Reference]bool) (avro.Schema, error) {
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
