// Package avro is Avro's binary encoding, for listener.Format and listener.KeyFormat.
// Struct fields take the avro tags of github.com/hamba/avro, whose avrogen writes
// such structs from schemas.
package avro

import (
	"fmt"
	"math"
	"reflect"

	"github.com/hamba/avro/v2"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/topology"
)

// Format is plain Avro, with no framing, so writer and reader need the same schema.
func Format(schema string) codec.Format {
	parsed, err := parse(schema)
	if err != nil {
		return topology.Opener(func(*topology.Environment, reflect.Type) (codec.Format, error) { return nil, err })
	}
	return newPlain(parsed)
}

func parse(schema string) (avro.Schema, error) {
	// A cache of its own keeps two versions of one name apart.
	parsed, err := avro.ParseWithCache(schema, "", &avro.SchemaCache{})
	if err != nil {
		return nil, fmt.Errorf("the Avro schema: %w", err)
	}
	return parsed, nil
}

type plain struct {
	schema avro.Schema
	api    avro.API
}

func newPlain(schema avro.Schema) plain {
	// An array is one block with no size, as in Java, so that a key has the same
	// bytes and partition. Sizes need no limit, because check has seen the data.
	return plain{schema, avro.Config{BlockLength: math.MaxInt32, DisableBlockSizeHeader: true, MaxByteSliceSize: -1}.Freeze()}
}

func (p plain) Encode(_ codec.Place, value any) ([]byte, error) {
	return p.api.Marshal(p.schema, value)
}

func (p plain) Decode(_ codec.Place, data []byte, target any) error {
	if err := check(p.schema, data); err != nil {
		return err
	}
	return p.api.Unmarshal(p.schema, data, target)
}
