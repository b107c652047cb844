package payload

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/headwater/headwater/internal/format/registry"
)

// Encoder writes JSON in one schema.
type Encoder struct {
	schema Schema
	// frame is nil for values without framing.
	frame []byte
}

// Bare writes no framing.
func Bare(schema Schema) *Encoder { return &Encoder{schema: schema} }

// Latest writes in the newest schema of a subject.
func Latest(subject, message string) (*Encoder, error) {
	r, err := OpenRegistry()
	if err != nil {
		return nil, err
	}
	source, id, err := r.Latest(subject)
	if err != nil {
		return nil, err
	}
	schema, err := compile(source, message)
	if err != nil {
		return nil, fmt.Errorf("subject %s: %w", subject, err)
	}
	return &Encoder{schema, registry.Frame(id)}, nil
}

// Register writes in a schema that it registers under a subject, as a service would.
func Register(subject string, schema Schema) (*Encoder, error) {
	r, err := OpenRegistry()
	if err != nil {
		return nil, err
	}
	source, err := schema.source()
	if err != nil {
		return nil, err
	}
	frame, err := r.FrameUnder(subject, source)
	return &Encoder{schema, frame}, err
}

// Encode takes JSON or, where the schema wants a string, also its bare text.
func (e *Encoder) Encode(value []byte) ([]byte, error) {
	data, err := e.schema.encode(value, e.frame != nil)
	if _, takesAnyString := e.schema.(jsonSchema); err != nil && !takesAnyString && utf8.Valid(value) {
		quoted, _ := json.Marshal(string(value))
		if text, notText := e.schema.encode(quoted, e.frame != nil); notText == nil {
			data, err = text, nil
		}
	}
	// Never nil, which would be a tombstone.
	return append(append([]byte{}, e.frame...), data...), err
}
