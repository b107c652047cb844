// Package protobuf is Protocol Buffers, for listener.Format and listener.KeyFormat.
// A handler takes, and an output emits, a pointer to a generated message.
package protobuf

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Format is a bare message, with no framing.
func Format() codec.Format {
	return topology.Checked{Format: plain{}, Check: check}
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
