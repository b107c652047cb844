package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/state/shape"
)

// formatted starts an entry that is in a [Format], as no JSON can.
const formatted = 0x01

// entries turns those of one store into bytes and back.
type entries[E any] struct {
	// format is nil for JSON.
	format codec.Format
	// keeps is set unless the format has no room for fields that the type lacks.
	keeps    bool
	place    codec.Place
	upgrades []upgrade[E]
	fields   fields
	shape    *shape.Shape
}

// fields says which differences between stored JSON and a type count.
type fields struct {
	// prefix starts the paths within the user's type, which windows and timers wrap.
	prefix  string
	removed []string
}

// compare gives paths within the user's type.
func (f fields) compare(s *shape.Shape, data []byte) shape.Difference {
	d := s.Compare(data, f.removed)
	d.Missing = slices.DeleteFunc(d.Missing, func(path string) bool { return !strings.HasPrefix(path, f.prefix) })
	for _, paths := range [][]string{d.Unknown, d.Missing} {
		for i := range paths {
			paths[i] = strings.TrimPrefix(paths[i], f.prefix)
		}
	}
	return d
}

// upgrade reads an entry as an earlier type, if it fits that well.
type upgrade[E any] func(data []byte, wanted fit, f fields) (E, bool)

// fit is how well stored JSON goes with a type.
type fit int

const (
	// lossless has no field that the type lacks.
	lossless fit = iota
	// exact is what the type itself would have written.
	exact
)

func upgradeBy[Old, New any](convert func(Old) New) upgrade[New] {
	earlier := shape.Of(reflect.TypeFor[Old]())
	return func(data []byte, wanted fit, f fields) (value New, ok bool) {
		var old Old
		if json.Unmarshal(data, &old) != nil || !writes(&old, data) && (wanted == exact || len(f.compare(earlier, data).Unknown) > 0) {
			return value, false
		}
		return convert(old), true
	}
}

func writes[V any](value *V, data []byte) bool {
	written, err := json.Marshal(value)
	return err == nil && bytes.Equal(written, data)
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

// unmarshal reports whether the data has extra fields, which are for keep.
func (e *entries[E]) unmarshal(data []byte) (value E, extra bool, err error) {
	if len(data) > 0 && data[0] == formatted {
		if data = data[1:]; e.format == nil {
			return value, false, errors.New("it was stored with a state.Format")
		} else if !e.keeps {
			value, err = decodeAs[E](e.format, e.place, data)
			return value, false, err
		}
	}
	if err = json.Unmarshal(data, &value); err == nil && writes(&value, data) {
		return value, false, nil
	} else if upgraded, ok := e.upgraded(data, exact); ok {
		return upgraded, false, nil
	}
	differs := e.fields.compare(e.shape, data)
	if err == nil && len(differs.Unknown) == 0 {
		return value, false, nil
	} else if upgraded, ok := e.upgraded(data, lossless); ok {
		return upgraded, false, nil
	} else if err != nil {
		return value, false, fmt.Errorf("%w; to read it, declare a state.Upgrade", err)
	} else if len(differs.Missing) > 0 {
		return value, false, fmt.Errorf("it has %.100q and lacks %.100q, as if a field had been renamed; "+
			"declare a state.Upgrade to convert it, or state.Removed to drop what it has", differs.Unknown, differs.Missing)
	} else if !e.keeps {
		return value, false, fmt.Errorf("it has %.100q, for which its state.Format has no place; declare state.Removed to drop that", differs.Unknown)
	}
	return value, true, nil
}

// keep adds the extra fields of a stored entry to the one that replaces it.
func (e *entries[E]) keep(stored, next []byte) ([]byte, error) {
	value, _, err := e.unmarshal(stored)
	if err != nil {
		return nil, err
	}
	known, err := json.Marshal(&value)
	if err != nil {
		return nil, err
	}
	bare := func(data []byte) []byte { return bytes.TrimPrefix(data, []byte{formatted}) }
	kept := e.shape.Keep(shape.Rewrite{Stored: bare(stored), Known: known, Next: bare(next)}, e.fields.removed)
	return slices.Concat(next[:len(next)-len(bare(next))], kept), nil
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
		value, ok = e.upgrades[i](data, wanted, e.fields)
	}
	return value, ok
}

// openCodec is for a store whose entries E hold the user's V. checkField is nil for windows and timers.
func openCodec[E, V any](d *topology.Declaration, env *topology.Environment, store *plan.Store, checkField func(string) error) (_ *plan.Codec, err error) {
	rule, opened := cmp.Or(d.StateRules[store.Name], new(topology.StateRule)), new(plan.Codec)
	e := &entries[E]{shape: shape.Of(reflect.TypeFor[E]()), keeps: rule.Format == nil || rule.Format == codec.JSON}
	if checkField == nil {
		e.fields.prefix = "value."
	}
	for _, path := range rule.Removed {
		if e.fields.removed = append(e.fields.removed, e.fields.prefix+path); e.shape.Has(e.fields.prefix + path) {
			return nil, fmt.Errorf("state.Removed names the field %q, which %v still has", path, reflect.TypeFor[V]())
		}
	}
	for _, forms := range rule.Upgrades {
		i := slices.IndexFunc(forms, func(form any) bool { _, fits := form.(upgrade[E]); return fits })
		if i < 0 {
			return nil, fmt.Errorf("the function of a state.Upgrade must return a %v", reflect.TypeFor[V]())
		}
		e.upgrades = append(e.upgrades, forms[i].(upgrade[E]))
	}
	typed := &plan.TypedCodec[E]{Marshal: e.marshal, Unmarshal: e.unmarshal, Keep: e.keep}
	switch {
	case rule.Format == nil:
		err = checkStorable(reflect.TypeFor[V](), map[reflect.Type]bool{})
		typed.KeepDecoded, typed.Unshare, typed.Bound = true, unsharerOf[E](), shape.Bound[E]()
	case checkField == nil:
		err = errors.New("state.Format is for values and maps; windows and timers are JSON, so give their type MarshalJSON and UnmarshalJSON methods")
	default:
		// A registry has one schema for each subject, which it names after the topic.
		e.place.Topic = env.Prefix + d.Group + "-changelog-" + store.Name
		e.format, err = env.Open(rule.Format, reflect.TypeFor[V]())
	}
	opened.JSON = func(data []byte) ([]byte, error) {
		value, _, err := e.unmarshal(data)
		if err != nil {
			return nil, err
		}
		return json.Marshal(&value)
	}
	if opened.Typed = typed; checkField != nil {
		opened.InMemory.Check = func(field string, data []byte) error {
			_, _, err := e.unmarshal(data)
			return cmp.Or(checkField(field), err)
		}
	}
	opened.InMemory.Single = store.Single
	return opened, err
}
