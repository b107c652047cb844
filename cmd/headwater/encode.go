package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/payload"
	"github.com/headwater/headwater/internal/format/registry"
)

// encodeFlags say how send turns JSON into Avro or Protobuf.
type encodeFlags struct {
	Registered   bool   `group:"Formats" help:"Write values in the latest schema of the subject TOPIC-value, with the registry's framing."`
	Subject      string `group:"Formats" placeholder:"SUBJECT" help:"The same with another subject."`
	Schema       string `group:"Formats" placeholder:"FILE" help:"Write values in this .avsc, .proto or .json schema: registered with one of the flags above, and else with no framing."`
	ProtoMessage string `group:"Formats" placeholder:"NAME" help:"Which message of a Protobuf schema, if it has several."`
	KeySubject   string `group:"Formats" placeholder:"SUBJECT" help:"Write keys in the latest schema of this subject."`
}

// encoders are nil for a part that is sent as it is.
type encoders struct{ key, value *payload.Encoder }

// encoders takes the topic's full name.
func (f encodeFlags) encoders(topic string) (e encoders, err error) {
	if f.KeySubject != "" {
		if e.key, err = payload.Latest(f.KeySubject, ""); err != nil {
			return e, err
		}
	}
	e.value, err = f.valueEncoder(cmp.Or(f.Subject, topic+"-value"))
	return e, err
}

func (f encodeFlags) valueEncoder(subject string) (*payload.Encoder, error) {
	framed := f.Registered || f.Subject != ""
	switch {
	case f.Schema == "" && framed:
		return payload.Latest(subject, f.ProtoMessage)
	case f.Schema == "" && f.ProtoMessage != "":
		return nil, errors.New("--proto-message needs --schema, --registered or --subject")
	case f.Schema == "":
		return nil, nil
	}
	schema, err := payload.ReadSchema(f.Schema, f.ProtoMessage)
	if err != nil {
		return nil, err
	} else if framed {
		return payload.Register(subject, schema)
	}
	return payload.Bare(schema), nil
}

// encode replaces a record's JSON. A null key or value stays null.
func (e encoders) encode(r *kgo.Record) (err error) {
	if r.Key, err = encodePart(e.key, r, true, r.Key); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	r.Value, err = encodePart(e.value, r, false, r.Value)
	return err
}

func encodePart(encoder *payload.Encoder, r *kgo.Record, key bool, data []byte) ([]byte, error) {
	if encoder == nil || data == nil {
		return data, nil
	}
	// Readers would believe this header of a record that tail has printed, and not the new frame.
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h kgo.RecordHeader) bool { return h.Key == registry.HeaderName(key) })
	return encoder.Encode(data)
}
