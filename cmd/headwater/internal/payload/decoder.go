package payload

import (
	"encoding/json"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/connectdata"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Decoded is a key or a value as JSON. It is zero for one that has no schema.
type Decoded struct {
	JSON json.RawMessage
	// Type is the name of an Avro record or a Protobuf message.
	Type string
	// Summary is a shorter form for people, of what Kafka Connect has written.
	Summary string
}

// Decoder decodes what is in a registry's framing or Kafka Connect's wrapper. One goroutine uses it.
type Decoder struct {
	// Bare, if set, is the schema of all values, which then have no framing.
	Bare Schema
	// Raw leaves what Kafka Connect has written as it is.
	Raw bool

	connect connectdata.JSON
	// writers is nil without a registry.
	writers  *registry.Writers[Schema]
	failed   error
	failedAt time.Time
}

// outageHoldOff keeps a registry that hangs from slowing each record by a timeout.
const outageHoldOff = 10 * time.Second

// OpenRegistry returns the one that the SCHEMA_REGISTRY_* variables name, if any.
func OpenRegistry() (*registry.Registry, error) {
	return registry.Open(&topology.Environment{Vars: environ.Read()}, codec.Registration{})
}

// UseRegistry makes it ask the one that the SCHEMA_REGISTRY_* variables name, if any.
func (d *Decoder) UseRegistry() error {
	r, err := OpenRegistry()
	if err == nil && r.Required() == nil {
		d.writers = registry.NewWriters(r, func(s registry.Schema) (Schema, error) { return compile(s, "") })
	}
	return err
}

// Decode returns an error for data that has a schema and cannot be decoded with it.
func (d *Decoder) Decode(at codec.Place, data []byte) (out Decoded, err error) {
	if data != nil && d.Bare != nil && !at.Key {
		out.JSON, out.Type, err = d.Bare.decode(data, frame{})
		return out, err
	}
	framed, unframed := registry.Unframe(at, data, false)
	if unframed != nil && !d.Raw {
		return d.connectJSON(data)
	} else if data == nil || unframed != nil || d.writers == nil {
		return out, nil
	}
	schema, err := d.schema(at, framed.Ref)
	if _, indexed := schema.(protobufSchema); indexed && err == nil {
		framed, err = registry.Unframe(at, data, true)
	}
	if err == nil {
		out.JSON, out.Type, err = schema.decode(framed.Payload, frame{true, framed.Indexes})
	}
	if avro, ok := schema.(avroSchema); ok && err == nil {
		out.Summary = avro.connectSummary(framed.Payload)
	}
	return out, err
}

func (d *Decoder) schema(at codec.Place, ref registry.Ref) (Schema, error) {
	if time.Since(d.failedAt) < outageHoldOff {
		schema, err := d.writers.Cached(at, ref)
		if registry.Unavailable(err) {
			err = d.failed
		}
		return schema, err
	}
	schema, err := d.writers.Lookup(at, ref)
	if registry.Unavailable(err) {
		d.failed, d.failedAt = err, time.Now()
	}
	return schema, err
}
