// Package avro is Avro's binary encoding, for listener.Format and listener.KeyFormat.
// Struct fields take the avro tags of github.com/hamba/avro, whose avrogen writes
// such structs from schemas.
package avro

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/hamba/avro/v2"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/topology"
)

// maxItems bounds an array, whose room is reserved on the word of its count.
const maxItems = 1 << 20

var api = avro.Config{MaxByteSliceSize: 64 << 20, MaxSliceAllocSize: maxItems}.Freeze()

// Format is plain Avro, with no framing, so writer and reader need the same schema.
// An array may have 1,048,576 items, and a string 64 MiB.
func Format(schema string) codec.Format {
	return topology.Opener(func(*topology.Environment, reflect.Type) (codec.Format, error) {
		parsed, err := parse(schema)
		return plain{parsed}, err
	})
}

func parse(schema string) (avro.Schema, error) {
	// A cache of its own keeps two versions of one name apart.
	parsed, err := avro.ParseWithCache(schema, "", &avro.SchemaCache{})
	if err != nil {
		return nil, fmt.Errorf("the Avro schema: %w", err)
	}
	return parsed, nil
}

type plain struct{ schema avro.Schema }

func (p plain) Encode(_ codec.Place, value any) ([]byte, error) { return api.Marshal(p.schema, value) }

func (p plain) Decode(_ codec.Place, data []byte, target any) error {
	// Unmarshal would accept data that is cut off, or that goes on.
	reader := avro.NewReader(nil, 0, avro.WithReaderConfig(api)).Reset(data)
	if reader.ReadVal(p.schema, target); errors.Is(reader.Error, io.EOF) {
		return errors.New("the Avro data ends too early")
	} else if reader.Error != nil {
		return reader.Error
	}
	if reader.Peek(); reader.Error == nil {
		return errors.New("the Avro data goes on after the schema's end")
	}
	return nil
}
