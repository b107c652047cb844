// Package protobuf is Protocol Buffers, for listener.Format and listener.KeyFormat.
// A handler takes, and an output emits, a pointer to a generated message.
package protobuf

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	confluent "github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/protobuf"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/topology"
)

// Format is a bare message, with no framing.
func Format() codec.Format {
	return topology.Checked{Format: plain{}, Check: check}
}

// Registered is a message as Confluent's serializers frame it, with the registry at
// SCHEMA_REGISTRY_URL. Writing registers the message's file, and those it imports,
// once; the subject is "<topic>-value" or "<topic>-key". Reading asks the registry
// nothing: field numbers carry a schema's evolution, and the handler's type decides
// which message it is.
func Registered() codec.Format {
	return topology.Opener(func(env *topology.Environment, t reflect.Type) (codec.Format, error) {
		r, err := registry.Open(env)
		return &registered{registry: r}, errors.Join(check(t), err)
	})
}

func check(t reflect.Type) error {
	if t != nil && (t.Kind() != reflect.Pointer || !t.Implements(reflect.TypeFor[proto.Message]())) {
		return fmt.Errorf("%v is not a pointer to a Protobuf message", t)
	}
	return nil
}

type plain struct{}

func (plain) Encode(_ codec.Place, value any) ([]byte, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a pointer to a Protobuf message", value)
	}
	// The same key must give the same bytes, to stay on its partition.
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{}, message)
}

func (plain) Decode(_ codec.Place, data []byte, target any) error {
	message, ok := target.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a pointer to a Protobuf message", target)
	}
	return proto.Unmarshal(data, message)
}

type registered struct {
	registry *registry.Registry
	frames   registry.Cache[use, []byte]
}

type use struct {
	subject string
	message protoreflect.FullName
}

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := plain{}.Encode(at, value)
	if err != nil {
		return nil, err
	}
	frame, err := f.frames.Get(f.registry, use{registry.Subject(at), proto.MessageName(value.(proto.Message))}, func() ([]byte, error) {
		framed, err := f.serialize(at, value)
		if err != nil {
			return nil, fmt.Errorf("subject %s: %w", registry.Subject(at), err)
		}
		return slices.Clone(framed[:len(framed)-len(data)]), nil
	})
	return slices.Concat(frame, data), err
}

// serialize is Confluent's own way, which knows how to register imports.
func (f *registered) serialize(at codec.Place, value any) ([]byte, error) {
	config, part := confluent.NewSerializerConfig(), serde.ValueSerde
	config.AutoRegisterSchemas, config.SubjectNameStrategyType = f.registry.AutoRegister, serde.TopicNameStrategyType
	if at.Key {
		part = serde.KeySerde
	}
	serializer, err := confluent.NewSerializer(f.registry.Client, part, config)
	if err != nil {
		return nil, err
	}
	return serializer.Serialize(at.Topic, value)
}

func (*registered) Decode(at codec.Place, data []byte, target any) error {
	_, payload, err := registry.Unframe(at, data, true)
	if err != nil {
		return err
	}
	return plain{}.Decode(at, payload, target)
}
