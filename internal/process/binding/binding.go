package binding

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/cloudevent"
	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// setter fills an addressable value from a record.
type setter func(reflect.Value, *record.Record) error

// Binder makes values of type P from records.
type Binder[P any] struct {
	set setter
	// spare has empty values to decode into, if reuses is set.
	spare  *sync.Pool
	reuses bool
	// TakesTombstones is false when P has a payload that cannot be nil.
	TakesTombstones bool
	// Formats are those that P uses, opened.
	Formats plan.Formats
}

type compiler struct {
	env             *topology.Environment
	formats, opened plan.Formats
	// tombstones is set if the format makes a payload of one.
	tombstones bool
}

// open returns nil for the default format, which []byte always has.
func (c *compiler) open(format codec.Format, t reflect.Type) (codec.Format, error) {
	if t == bytesType {
		return nil, nil
	}
	return c.env.Open(format, t)
}

// Compile inspects P: a struct with kafka tags, or else the payload itself.
func Compile[P any](env *topology.Environment, formats plan.Formats) (Binder[P], error) {
	t, c := reflect.TypeFor[P](), &compiler{env: env, formats: formats}
	if t.Kind() == reflect.Pointer && isTagged(t.Elem()) {
		return Binder[P]{}, fmt.Errorf("take %v by value, not by pointer", t.Elem())
	}
	if !isTagged(t) {
		set, err := c.payloadSetter(t)
		return Binder[P]{c.unwrapped(set), new(sync.Pool), staysUnshared(t), nullable(t) || c.tombstones, c.opened}, err
	}
	set, payload, err := c.structSetter(t)
	return Binder[P]{c.unwrapped(validated(t, set)), new(sync.Pool), staysUnshared(t), payload == nil || nullable(payload) || c.tombstones, c.opened}, err
}

// unwrapped lets set see a CloudEvent in binary mode, whichever it came in.
func (c *compiler) unwrapped(set setter) setter {
	if !c.formats.CloudEvents {
		return set
	}
	return func(v reflect.Value, r *record.Record) error {
		event, err := cloudevent.Binary(r)
		if err != nil {
			return err
		}
		return set(v, event)
	}
}

// Bind decodes and validates.
func (b Binder[P]) Bind(r *record.Record) (P, error) {
	p, err := b.Decode(r)
	return b.Take(p), err
}

// Decode is the first half of Bind.
func (b Binder[P]) Decode(r *record.Record) (*P, error) {
	p, _ := b.spare.Get().(*P)
	if p == nil {
		p = new(P)
	}
	return p, b.set(reflect.ValueOf(p).Elem(), r)
}

// Take is the second, after which p is no longer the caller's.
func (b Binder[P]) Take(p *P) P {
	value := *p
	if b.reuses {
		*p = *new(P)
		b.spare.Put(p)
	}
	return value
}

// staysUnshared reports whether no method of the user's can have left a pointer into a value inside that value.
func staysUnshared(t reflect.Type) bool {
	switch {
	case t.Kind() == reflect.Pointer || t == reflect.TypeFor[time.Time]():
		return true
	case reflect.PointerTo(t).NumMethod() > t.NumMethod():
		return false
	case t.Kind() == reflect.Array:
		return staysUnshared(t.Elem())
	case t.Kind() == reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !staysUnshared(f.Type) })
	}
	return true
}

var bytesType = reflect.TypeFor[[]byte]()

func nullable(t reflect.Type) bool { return t.Kind() == reflect.Pointer || t == bytesType }

// target returns the pointer through which a format fills v.
func target(v reflect.Value) any {
	if v.Kind() != reflect.Pointer {
		return v.Addr().Interface()
	}
	v.Set(reflect.New(v.Type().Elem()))
	return v.Interface()
}

func (c *compiler) payloadSetter(t reflect.Type) (setter, error) {
	switch k := t.Kind(); {
	case k == reflect.Chan, k == reflect.Func, k == reflect.Complex64, k == reflect.Complex128,
		k == reflect.Interface && t.NumMethod() > 0:
		return nil, fmt.Errorf("a payload cannot be decoded into %v", t)
	}
	format, err := c.open(c.formats.Value, t)
	if err != nil {
		return nil, err
	}
	c.opened.Value = format
	decode, mayBeNil := validated(t, decoding(t, cmp.Or(format, codec.Default))), nullable(t)
	if changes, ok := format.(topology.Changes); ok {
		if c.tombstones = changes.DecodesTombstones(); c.tombstones {
			return decode, nil
		}
		decode = deleting(decode, mayBeNil)
	}
	return func(v reflect.Value, r *record.Record) error {
		switch {
		case r.Value != nil:
			return decode(v, r)
		case mayBeNil:
			return nil
		default:
			return errTombstone
		}
	}, nil
}

func decoding(t reflect.Type, format codec.Format) setter {
	pointer := t
	if t.Kind() != reflect.Pointer {
		pointer = reflect.PointerTo(t)
	}
	if pointer.Elem().Kind() == reflect.Struct && (format == codec.Default || format == codec.JSON) {
		// The format would look the type up for each record.
		decoder := jsonvalue.For(pointer)
		return func(v reflect.Value, r *record.Record) error {
			if err := decoder.Decode(r.Value, target(v)); err != nil {
				return fmt.Errorf("decoding %v: %w", t, err)
			}
			return nil
		}
	}
	return func(v reflect.Value, r *record.Record) error {
		if err := format.Decode(codec.Place{Topic: r.Topic, Headers: r.Headers}, r.Value, target(v)); err != nil {
			return fmt.Errorf("decoding %v: %w", t, err)
		}
		return nil
	}
}

// deleting gives a pointer nil for a value that deletes its row, as for a tombstone.
func deleting(decode setter, mayBeNil bool) setter {
	return func(v reflect.Value, r *record.Record) error {
		err := decode(v, r)
		if mayBeNil && errors.Is(err, topology.ErrDeleted) {
			v.SetZero()
			return nil
		}
		return err
	}
}

var errTombstone = errors.New("the value is null (a tombstone); to handle those, take the payload by pointer or add listener.OnTombstone")

type validator interface{ Validate() error }

// validated follows set with t's Validate method, if it has one.
func validated(t reflect.Type, set setter) setter {
	receiver := t
	if t.Kind() != reflect.Pointer {
		receiver = reflect.PointerTo(t)
	}
	if !receiver.Implements(reflect.TypeFor[validator]()) {
		return set
	}
	return func(v reflect.Value, r *record.Record) error {
		if err := set(v, r); err != nil {
			return err
		}
		if v.Kind() != reflect.Pointer {
			v = v.Addr()
		}
		if err := v.Interface().(validator).Validate(); err != nil {
			return fmt.Errorf("invalid %v: %w", t, err)
		}
		return nil
	}
}

// Validator returns what calls the Validate method of an addressable t, if it has one.
func Validator(t reflect.Type) func(reflect.Value) error {
	check := validated(t, func(reflect.Value, *record.Record) error { return nil })
	return func(v reflect.Value) error { return check(v, nil) }
}
