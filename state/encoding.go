package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/topology"
)

// formatted starts an entry that is in a [Format], as no JSON can.
const formatted = 0x01

// entries turns those of one store into bytes and back.
type entries[E any] struct {
	// format is nil for JSON.
	format   codec.Format
	place    codec.Place
	upgrades []upgrade[E]
	strict   bool
	lossy    func(error)
}

// upgrade reads an entry as an earlier type, if it fits that well.
type upgrade[E any] func(data []byte, wanted fit) (E, bool)

// fit is how well stored JSON goes with a type.
type fit int

const (
	// lossless has no field that the type lacks.
	lossless fit = iota
	// exact is what the type itself would have written.
	exact
)

func upgradeBy[Old, New any](convert func(Old) New) upgrade[New] {
	return func(data []byte, wanted fit) (value New, ok bool) {
		var old Old
		if json.Unmarshal(data, &old) != nil || !writes(&old, data) && (wanted == exact || dropped[Old](data) != nil) {
			return value, false
		}
		return convert(old), true
	}
}

func writes[V any](value *V, data []byte) bool {
	written, err := json.Marshal(value)
	return err == nil && bytes.Equal(written, data)
}

// dropped names a field of the data that V lacks. It is slow, so [writes] is asked first.
func dropped[V any](data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(new(V))
}

// sameShape reports whether nothing in the JSON of two structs could tell them apart.
func sameShape[A, B any]() bool {
	a, errA := json.Marshal(new(A))
	b, errB := json.Marshal(new(B))
	flatOnly := flat(reflect.TypeFor[A]()) && flat(reflect.TypeFor[B]()) && len(a) > len("{}")
	return reflect.TypeFor[A]() == reflect.TypeFor[B]() || errA == nil && errB == nil && bytes.Equal(a, b) && (flatOnly || a[0] != '{' && a[0] != 'n')
}

func (e *entries[E]) marshal(value *E) ([]byte, error) {
	if e.format == nil {
		// By address, so that methods on *E are used as they are when decoding.
		return json.Marshal(value)
	}
	data, err := e.format.Encode(e.place, *value)
	return append([]byte{formatted}, data...), err
}

func (e *entries[E]) unmarshal(data []byte) (value E, err error) {
	if len(data) > 0 && data[0] == formatted {
		if e.format == nil {
			return value, errors.New("it was stored with a state.Format")
		}
		return decodeAs[E](e.format, e.place, data[1:])
	}
	if err = json.Unmarshal(data, &value); err == nil && writes(&value, data) {
		return value, nil
	} else if upgraded, ok := e.upgraded(data, exact); ok {
		return upgraded, nil
	}
	loss := dropped[E](data)
	if err == nil && loss == nil {
		return value, nil
	} else if upgraded, ok := e.upgraded(data, lossless); ok {
		return upgraded, nil
	} else if err != nil || e.strict {
		return value, fmt.Errorf("%w; to read it, declare a state.Upgrade", cmp.Or(err, loss))
	}
	e.lossy(loss)
	return value, nil
}

// decodeAs gives a format the message that a pointer type stands for, as a handler's payload does.
func decodeAs[V any](format codec.Format, at codec.Place, data []byte) (value V, err error) {
	if t := reflect.TypeFor[V](); t.Kind() == reflect.Pointer {
		value, _ = reflect.TypeAssert[V](reflect.New(t.Elem()).Convert(t))
		return value, format.Decode(at, data, value)
	}
	err = format.Decode(at, data, &value)
	return value, err
}

func (e *entries[E]) upgraded(data []byte, wanted fit) (value E, ok bool) {
	for i := 0; i < len(e.upgrades) && !ok; i++ {
		value, ok = e.upgrades[i](data, wanted)
	}
	return value, ok
}

// openCodec is for a store whose entries E hold the user's V. checkField is nil for windows and timers.
func openCodec[E, V any](d *topology.Declaration, env *topology.Environment, store *plan.Store, checkField func(string) error) (_ *plan.Codec, err error) {
	rule, opened := cmp.Or(d.StateRules[store.Name], new(topology.StateRule)), new(plan.Codec)
	e := &entries[E]{strict: d.StrictState, lossy: func(err error) { opened.Lossy(err) }}
	for _, forms := range rule.Upgrades {
		i := slices.IndexFunc(forms, func(form any) bool { _, fits := form.(upgrade[E]); return fits })
		if i < 0 {
			return nil, fmt.Errorf("the function of a state.Upgrade must return a %v", reflect.TypeFor[V]())
		}
		e.upgrades = append(e.upgrades, forms[i].(upgrade[E]))
	}
	typed := &plan.TypedCodec[E]{Marshal: e.marshal, Unmarshal: e.unmarshal}
	switch {
	case rule.Format == nil:
		if err = checkStorable(reflect.TypeFor[V](), map[reflect.Type]bool{}); checkField != nil {
			typed.KeepDecoded, typed.Unshare = true, unsharerOf[E]()
		}
	case checkField == nil:
		err = errors.New("state.Format is for values and maps; windows and timers are JSON, so give their type MarshalJSON and UnmarshalJSON methods")
	default:
		// A registry has one schema for each subject, which it names after the topic.
		e.place.Topic = env.Prefix + d.Group + "-changelog-" + store.Name
		e.format, err = env.Open(rule.Format, reflect.TypeFor[V]())
	}
	opened.JSON = func(data []byte) ([]byte, error) {
		value, err := e.unmarshal(data)
		if err != nil {
			return nil, err
		}
		return json.Marshal(&value)
	}
	if opened.Typed = typed; checkField != nil {
		opened.InMemory.Check = func(field string, data []byte) error {
			_, err := e.unmarshal(data)
			return cmp.Or(checkField(field), err)
		}
	}
	if store.Single {
		opened.InMemory.Encode = func(decoded any) ([]byte, error) { return e.marshal(decoded.(*E)) }
	}
	return opened, err
}
