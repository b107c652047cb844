package protobuf

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/protofile"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Registered is a message as Confluent's serializers frame it, with the registry at
// SCHEMA_REGISTRY_URL. Writing registers the message's file, and those it imports,
// once; the subject is "<topic>-value" or "<topic>-key".
//
// A record of another message type than the handler's is undecodable. While the registry
// cannot say which it is, records wait. If the app has no registry, the writer is taken to have
// the same .proto file as the handler's message.
//
// A [codec.Registration] chooses another subject name strategy or context.
//
// Without a registry, the first message of another file passes for the first of the handler's.
func Registered(registration ...codec.Registration) codec.Format {
	return topology.Opener(func(env *topology.Environment, t reflect.Type) (codec.Format, error) {
		as, err := registry.Chosen(registration)
		if err != nil {
			return nil, err
		}
		r, err := registry.Open(env, as)
		if len(as.References) > 0 {
			err = errors.Join(err, errors.New("a Protobuf message takes no References: they are its file's imports"))
		}
		if err := errors.Join(check(t), err); err != nil {
			return nil, err
		}
		f := &registered{registry: r, writers: registry.NewWriters(r, protofile.Parse)}
		if t != nil {
			f.own, f.ownType = f.kindOf(reflect.Zero(t).Interface().(proto.Message)), t
		}
		return f, nil
	})
}

type registered struct {
	registry *registry.Registry
	writers  *registry.Writers[protofile.Outline]
	// own is the handler's or the output's message, if that is known.
	own     *kind
	ownType reflect.Type
	// kinds has one for each message type of the program that has come by.
	kinds sync.Map
}

// kind is what is worked out once about a message type.
type kind struct {
	name, path string
	indexes    []byte
	outline    protofile.Outline
	schema     func() (registry.Schema, error)
}

func (f *registered) kindOf(message proto.Message) *kind {
	if f.own != nil && reflect.TypeOf(message) == f.ownType {
		return f.own
	}
	d := descriptorOf(message)
	if d == nil {
		return nil
	} else if known, ok := f.kinds.Load(d.FullName()); ok {
		return known.(*kind)
	}
	k := &kind{
		name: string(d.FullName()), path: d.ParentFile().Path(),
		indexes: registry.AppendIndexes(nil, protofile.Indexes(d)), outline: protofile.OutlineOf(d.ParentFile()),
		schema: sync.OnceValues(func() (registry.Schema, error) { return protofile.Print(d.ParentFile()) }),
	}
	f.kinds.Store(d.FullName(), k)
	return k
}

// descriptorOf returns nil for a dynamic message that has no type yet.
func descriptorOf(message proto.Message) protoreflect.MessageDescriptor {
	if dynamic, ok := message.(*dynamicpb.Message); ok && dynamic == nil {
		return nil
	}
	return message.ProtoReflect().Descriptor()
}

var (
	_ topology.Namer  = (*registered)(nil)
	_ topology.Writer = (*registered)(nil)
)

func (f *registered) CheckWriting() error { return f.registry.Required() }

func (f *registered) Encode(at codec.Place, value any) ([]byte, error) {
	data, err := plain{}.Encode(at, value)
	if err != nil {
		return nil, err
	}
	k := f.kindOf(value.(proto.Message))
	if k == nil {
		return nil, fmt.Errorf("this %T has no message type", value)
	}
	if f.registry.UsesLatest() {
		frame, latest, err := f.writers.Latest(at, k.name)
		indexes := latest.Indexes(k.name)
		if err == nil && indexes == nil {
			err = codec.Unavailable(fmt.Errorf("the latest version of its subject has no message %s", k.name))
		}
		return append(registry.AppendIndexes(frame, indexes), data...), err
	}
	schema, err := k.schema()
	if err != nil {
		return nil, err
	}
	frame, err := f.registry.Frame(at, k.name, schema)
	return slices.Concat(frame, k.indexes, data), err
}

func (f *registered) Decode(at codec.Place, data []byte, target any) error {
	framed, err := registry.Unframe(at, data, true)
	if err != nil {
		return err
	}
	message, ok := target.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a pointer to a Protobuf message", target)
	}
	k := f.kindOf(message)
	if k == nil {
		return fmt.Errorf("this %T has no message type", target)
	} else if err := f.checkType(at, framed, k); err != nil {
		return err
	}
	return proto.Unmarshal(framed.Payload, message)
}

// checkType returns an error unless the record holds a message of that kind.
func (f *registered) checkType(at codec.Place, framed registry.Framed, k *kind) error {
	if f.registry.Required() != nil {
		if err := mismatch(k.outline.Name(framed.Indexes, k.name), framed, k); err != nil {
			return fmt.Errorf("%w, going by the order of messages in %s", err, k.path)
		}
		return nil
	}
	outline, err := f.writers.Get(at, framed.Ref)
	if err == nil {
		err = mismatch(outline.Name(framed.Indexes, k.name), framed, k)
	}
	return f.writers.Decoded(at, framed.Ref, err)
}

// KeyForm implements topology.Keyer. A message keeps the fields that it does not know.
func (f *registered) KeyForm() topology.KeyForm {
	return topology.KeyForm{Name: "registered Protobuf", Decode: f.Decode, Encode: plain{}.Encode}
}

func mismatch(name string, framed registry.Framed, k *kind) error {
	if name == k.name {
		return nil
	}
	return fmt.Errorf("the record holds %s, not %s", cmp.Or(name, fmt.Sprintf("message %v of schema %v", framed.Indexes, framed.Ref)), k.name)
}

// NameSource is the handler's own file if there is no registry.
func (f *registered) NameSource() (string, error) {
	if f.registry.Required() != nil && f.own != nil {
		return "Protobuf file " + f.own.path, nil
	}
	return "Protobuf " + f.registry.Context(), f.registry.Required()
}

// TypeName returns the full name of the message that a record holds.
func (f *registered) TypeName(at codec.Place, data []byte) (string, error) {
	framed, err := registry.Unframe(at, data, true)
	if err != nil {
		return "", err
	}
	if f.registry.Required() != nil && f.own != nil {
		return f.own.outline.Name(framed.Indexes, ""), nil
	}
	outline, err := f.writers.Get(at, framed.Ref)
	if err != nil {
		return "", err
	}
	return outline.Name(framed.Indexes, ""), nil
}
