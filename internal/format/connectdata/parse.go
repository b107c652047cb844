// Package connectdata reads what Kafka Connect's converters write into plain values, and
// tells Debezium's change events from rows.
//
// A plain value is nil, a bool, a string, a json.Number, a []any or an [Object]. In it a decimal is
// a number, and a date, a time or a duration is ISO 8601 text.
//
// It may import avrowire, jsonobject and text.
package connectdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	fastjson "github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/jsonobject"
	"github.com/headwater/headwater/internal/format/text"
)

// Object is a struct or a map.
type Object = map[string]any

// Parse reads JSON as it is.
func Parse(data []byte) (value any, _ error) {
	decoder := fastjson.NewDecoder(bytes.NewReader(text.WithoutBOM(data)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("it is not JSON: more follows its end")
	}
	return value, nil
}

// Marshal writes a plain value with its members in the order of their names.
func Marshal(value any) []byte {
	// A plain value always encodes.
	data, _ := fastjson.MarshalWithOption(value, fastjson.DisableHTMLEscape())
	return data
}

// JSON reads what the JsonConverter writes. It is safe for concurrent use.
type JSON struct {
	// last saves parsing the schema, which a topic repeats in each record.
	last atomic.Pointer[parsedSchema]
}

type parsedSchema struct {
	text   string
	schema *Schema
}

// Read takes a key or a value with or without the wrapper of schema and payload.
func (j *JSON) Read(data []byte) (value any, wrapped bool, err error) {
	var schemaText, payload []byte
	members := 0
	if jsonobject.Members(data, func(name, value []byte) {
		switch members++; string(name) {
		case "schema":
			schemaText = value
		case "payload":
			payload = value
		}
	}) != nil || members != 2 || payload == nil || schemaText == nil || schemaText[0] != '{' && schemaText[0] != 'n' {
		value, err = Parse(data)
		return value, false, err
	}
	last := j.last.Load()
	if last == nil || last.text != string(schemaText) {
		last = &parsedSchema{text: string(schemaText)}
		if err := json.Unmarshal(schemaText, &last.schema); err != nil {
			return nil, true, fmt.Errorf("its schema is not one of Kafka Connect: %w", err)
		}
		j.last.Store(last)
	}
	if value, err = Parse(payload); err == nil {
		value, err = last.schema.Plain(value)
	}
	return value, true, err
}

// Avro reads what the AvroConverter writes in one schema.
type Avro struct {
	written *avrowire.Schema
	schema  *Schema
}

// NewAvro takes the writer's schema.
func NewAvro(written *avrowire.Schema) Avro {
	return Avro{written, schemaOf(written, map[*avrowire.Schema]*Schema{})}
}

// Read takes what follows the schema's id.
func (a Avro) Read(payload []byte) (any, error) {
	data, err := avrowire.ToJSON(a.written, avrowire.Payload(a.written, payload))
	if err != nil {
		return nil, err
	}
	value, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return a.schema.Plain(value)
}

// schemaOf leaves out Avro's own logical types, which avrowire converts.
func schemaOf(written *avrowire.Schema, done map[*avrowire.Schema]*Schema) *Schema {
	if written == nil {
		return nil
	} else if optional := written.Optional(); optional != nil {
		return schemaOf(optional, done)
	} else if known := done[written]; known != nil {
		return known
	}
	s := &Schema{Name: written.Name}
	if done[written] = s; written.Name == "" && written.Logical == "" {
		s.Name = written.ConnectName
	}
	for _, f := range written.Fields {
		s.Fields = append(s.Fields, Field{f.Name, schemaOf(f.Schema, done)})
	}
	s.Items = schemaOf(written.Items, done)
	s.Values = s.Items
	return s
}
