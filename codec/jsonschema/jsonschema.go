// Package jsonschema is JSON in a Schema Registry's framing, for listener.Format and
// listener.KeyFormat. The JSON is that of codec.JSON.
package jsonschema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Registered is JSON as Confluent's KafkaJsonSchemaSerializer frames it, with the registry
// at SCHEMA_REGISTRY_URL. Writing registers the schema once, under the subject
// "<topic>-value" or "<topic>-key". Reading needs no registry. As with Confluent's
// defaults, values are not validated against the schema.
//
// A [codec.Registration] chooses another subject name strategy or context, or
// lists the schemas that this one refers to.
func Registered(schema string, registration ...codec.Registration) codec.Format {
	return topology.Opener(func(env *topology.Environment, _ reflect.Type) (codec.Format, error) {
		as, err := registry.Chosen(registration)
		if err != nil {
			return nil, err
		}
		f := &registered{schema: registry.Schema{Language: registry.JSONSchema, Text: strings.TrimPrefix(schema, "\ufeff"), References: as.References}}
		if f.title, err = title(f.schema); err != nil {
			return nil, fmt.Errorf("the JSON schema: %w", err)
		}
		if f.registry, err = registry.Open(env, as); err != nil {
			return nil, err
		}
		f.titles = registry.NewWriters(f.registry, title)
		return f, f.registry.CheckName(f.title)
	})
}

// title is the name of a JSON schema's records.
func title(schema registry.Schema) (string, error) {
	if err := schema.In(registry.JSONSchema); err != nil || strings.TrimSpace(schema.Text) == "true" {
		return "", err
	}
	var named struct {
		Title string `json:"title"`
	}
	err := codec.JSON.Decode(codec.Place{}, []byte(schema.Text), &named)
	return named.Title, err
}

type registered struct {
	registry *registry.Registry
	schema   registry.Schema
	title    string
	titles   *registry.Writers[string]
}

var (
	_ topology.Namer  = (*registered)(nil)
	_ topology.Writer = (*registered)(nil)
)

func (f *registered) CheckWriting() error { return f.registry.Required() }

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := codec.JSON.Encode(at, value)
	if err != nil {
		return nil, err
	} else if f.registry.UsesLatest() {
		frame, _, err := f.titles.Latest(at, f.title)
		return slices.Concat(frame, data), err
	}
	frame, err := f.registry.Frame(at, f.title, f.schema)
	return slices.Concat(frame, data), err
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		return err
	}
	return codec.JSON.Decode(at, framed.Payload, target)
}

// KeyForm implements topology.Keyer.
func (f *registered) KeyForm() topology.KeyForm {
	return topology.KeyForm{Name: "registered JSON", Encode: codec.JSON.Encode, Decode: func(at codec.Place, data []byte, target any) error {
		framed, err := registry.Unframe(at, data, false)
		if err == nil {
			err = codec.JSON.Decode(at, framed.Payload, target)
		}
		if err != nil {
			return err
		}
		return jsonvalue.CheckWhole(framed.Payload, reflect.TypeOf(target))
	}}
}

func (f *registered) NameSource() (string, error) {
	return "JSON Schema " + f.registry.Context(), f.registry.Required()
}

// TypeName returns the title of a record's schema.
func (f *registered) TypeName(at codec.Place, data []byte) (string, error) {
	framed, err := registry.Unframe(at, data, false)
	if err != nil {
		return "", err
	}
	name, err := f.titles.Get(at, framed.Ref)
	if err != nil {
		return "", err
	}
	return name, f.titles.Decoded(at, framed.Ref, nil)
}
