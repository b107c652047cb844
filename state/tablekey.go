package state

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/format/keyform"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
)

// keysOf returns how a table reads its records' keys, and how a look-up encodes a K to match.
func keysOf[K any](format codec.Format) (plan.TableKeys, func(codec.Place, any) ([]byte, error)) {
	t := reflect.TypeFor[K]()
	form := topology.KeyForm{Name: fmt.Sprintf("%T", format), Decode: format.Decode, Encode: format.Encode}
	if keyer, ok := format.(topology.Keyer); ok {
		form = keyer.KeyForm()
	}
	plain := format == codec.Text || format == codec.Default
	switch {
	case t.Kind() == reflect.Interface, plain && t == reflect.TypeFor[[]byte]():
		return plan.TableKeys{Name: "bytes"}, format.Encode
	case plain && t == reflect.TypeFor[string]():
		return plan.TableKeys{Name: "text", Text: true}, format.Encode
	case format == codec.JSON || format == codec.Default:
		form.Decode = func(at codec.Place, data []byte, target any) error {
			if err := format.Decode(at, data, target); err != nil {
				return err
			}
			return jsonvalue.CheckWhole(data, t)
		}
	}
	return plan.TableKeys{Name: form.Name + " " + layout(t, map[reflect.Type]bool{}), Read: func(at codec.Place, data []byte) ([]byte, error) {
		key, err := decodeWith[K](func(target any) error { return form.Decode(at, data, target) })
		if err == nil {
			return form.Encode(at, key)
		} else if failure.Of(err).Kind == failure.Unavailable {
			return nil, err
		} else if looks := keyform.Of(data); format == codec.Text && looks != keyform.Text {
			err = errors.New("such keys are " + looks.Name + ", which need listener.KeyFormat with " + looks.Format)
		}
		return nil, fmt.Errorf("it is no %v: %w", t, err)
	}}, form.Encode
}

// layout describes all of a type that can bear on its encoding.
func layout(t reflect.Type, seen map[reflect.Type]bool) string {
	text := t.String()
	if seen[t] {
		return text
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return text + " " + layout(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.IsExported() || f.Anonymous {
				text += fmt.Sprintf("{%s %s %s}", f.Name, layout(f.Type, seen), f.Tag)
			}
		}
	}
	return text + " " + t.Kind().String()
}

// decodeWith hands decode a pointer to fill, which for a pointer type is the value itself.
func decodeWith[V any](decode func(target any) error) (value V, err error) {
	if t := reflect.TypeFor[V](); t.Kind() == reflect.Pointer {
		value, _ = reflect.TypeAssert[V](reflect.New(t.Elem()).Convert(t))
		return value, decode(value)
	}
	err = decode(&value)
	return value, err
}
