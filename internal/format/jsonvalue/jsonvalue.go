// Package jsonvalue decodes JSON as encoding/json does, except where that would give a wrong value
// without an error: it refuses an object that fills no field, and changes no number.
//
// It may import text and jsonobject.
package jsonvalue

import (
	"bytes"
	"errors"
	"reflect"
	"sync"

	// It gives the results of encoding/json in a quarter of the time, which
	// FuzzJSONIsStandard holds it to.
	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/format/text"
)

// Decoder is what is worked out once about a type.
type Decoder struct {
	// hasFields is set for a struct that an object must fill, and untyped if the type has room for any value.
	hasFields, untyped bool
}

var decoders sync.Map

// For returns the decoder for targets of a pointer type.
func For(target reflect.Type) Decoder {
	if known, ok := decoders.Load(target); ok {
		return known.(Decoder)
	} else if target == nil || target.Kind() != reflect.Pointer {
		return Decoder{}
	}
	d := Decoder{hasFields: len(Fields(target.Elem())) > 0, untyped: hasUntyped(target.Elem(), map[reflect.Type]bool{})}
	decoders.Store(target, d)
	return d
}

// Decode fills what target points to. The data may start with a byte order mark, and must not be null.
func (d Decoder) Decode(data []byte, target any) error {
	if len(data) == 0 || data[0] != '{' {
		data = text.WithoutBOM(data)
		switch string(bytes.TrimSpace(data)) {
		case "":
			return errors.New("the value is empty")
		case "null":
			return errors.New("the value is JSON null")
		}
	}
	var err error
	if d.untyped && hasLongNumber(data) && json.Valid(data) {
		err = decodeExactly(data, target)
	} else {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		return explain(data, err)
	} else if !d.hasFields {
		return nil
	}
	// Only a value that has stayed zero is read a second time.
	if v := reflect.ValueOf(target).Elem(); v.IsZero() {
		return checkFills(data, v.Type())
	}
	return nil
}

func explain(data []byte, err error) error {
	switch {
	case len(data) > 5 && data[0] == 0 && json.Valid(data[5:]):
		return errors.New("a schema registry's id comes before the JSON; read it with jsonschema.Registered")
	case len(data) > 5 && data[0] == 0:
		return errors.New("it is not JSON, and may start with a schema registry's id; read it with avro.Registered, protobuf.Registered or connect.Format")
	}
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		if cause := connectCause(membersOf(data)); cause != "" {
			return errors.New(err.Error() + "; " + cause)
		}
	}
	return err
}
