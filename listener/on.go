package listener

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// On sends the records whose type is exactly value to a method, given as a method
// expression such as (*Billing).Placed. The package's documentation says what P can be.
//
// The type is the header event-type, unless the listener has a [TypeHeader], a [TypeField],
// a [TypeSchema], a [TypeFunc] or [CloudEvents].
//
// If a header or a field is repeated, the last one counts. Quotes that Spring's header mapper has
// added are ignored.
//
// A key or header is parsed from text, also into a time.Duration. If it is missing or null, its
// field is zero, so use a pointer to tell. A map of the headers has the last value of each that is
// not null. An empty value and JSON null are undecodable, and so is a tombstone unless the payload
// is a pointer or a []byte. A field for the timestamp makes a record undecodable whose timestamp is
// in the wrong unit, unless the payload is a []byte or has an EventTime.
func On[S, P any](value string, method func(S, context.Context, P) error, options ...HandlerOption) Option {
	return route(topology.ByValue, value, method, options)
}

// OnEvery sends all records to one method, for topics whose records have no type.
func OnEvery[S, P any](method func(S, context.Context, P) error, options ...HandlerOption) Option {
	return route(topology.Every, "", method, options)
}

// Fallback takes the records whose type is missing or has no [On].
// Its parameter is usually a [Record]. A record of a known type that cannot be
// decoded is still dead-lettered.
func Fallback[S, P any](method func(S, context.Context, P) error, options ...HandlerOption) Option {
	return route(topology.Fallback, "", method, options)
}

// OnTombstone takes all records with a null value, whatever their headers.
// Its parameter is a [Record] or another tagged struct.
func OnTombstone[S, P any](method func(S, context.Context, P) error, options ...HandlerOption) Option {
	return route(topology.Tombstone, "", method, options)
}

// OnDeadLetter reads the records that this listener has dead-lettered, in the group
// "<group>-dlt". Its parameter is usually a [Record], whose Failure method says what
// went wrong. It has no state, and what it fails goes to "<topic>-dlt-dlt".
//
// A dead letter is in the partition with its record's number, if the topic has one.
func OnDeadLetter[S, P any](method func(S, context.Context, P) error, options ...HandlerOption) Option {
	return route(topology.DeadLetter, "", method, options)
}

// IgnoreOthers skips, and counts, the records whose type is missing or
// has no [On]. Without it or a [Fallback] they are dead-lettered. So is, even with
// it, a record whose type cannot be read, such as broken JSON under [TypeField].
func IgnoreOthers() Option {
	return topology.Option(func(d *topology.Declaration) { d.IgnoreOthers = true })
}

func route[S, P any](role topology.Role, value string, method func(S, context.Context, P) error, options []HandlerOption) Option {
	r := topology.Route{Role: role, Value: value, Param: reflect.TypeFor[P]()}
	r.Compile = func(env *topology.Environment, policy topology.Policy) (func(reflect.Value) *plan.Handler, error) {
		binder, err := binderOf[P](env, policy.Formats)
		if err == nil && role == topology.Tombstone && !binder.TakesTombstones {
			err = errors.New("a tombstone has no payload; take a listener.Record")
		}
		return handlerOf(binder, policy, method), err
	}
	return declareRoute[S](r, reflect.ValueOf(method), options)
}

// binderOf keeps a [Record] as it is in Kafka, where a CloudEvent's data would be unwrapped.
func binderOf[P any](env *topology.Environment, formats plan.Formats) (binding.Binder[P], error) {
	formats.CloudEvents = formats.CloudEvents && reflect.TypeFor[P]() != reflect.TypeFor[Record]()
	return binding.Compile[P](env, formats)
}

func handlerOf[S, P any](binder binding.Binder[P], policy topology.Policy, method func(S, context.Context, P) error) func(reflect.Value) *plan.Handler {
	for _, guard := range slices.Backward(policy.Guards) {
		if admits, applies := guard.Admits.(func(context.Context, P) (bool, error)); applies {
			method = guarded(admits, method)
		}
	}
	return func(v reflect.Value) *plan.Handler {
		service, _ := reflect.TypeAssert[S](v)
		return &plan.Handler{Formats: binder.Formats, EventTime: eventTimeOf(binder, policy), PlainTime: plainTimeOf(binder, policy), Handle: func(ctx context.Context, r *record.Record) error {
			param := decodedAhead[P](ctx)
			if param == nil {
				var err error
				if param, err = binder.Decode(r); err != nil {
					return failure.OfCodec(failure.Undecodable, err)
				}
			}
			return method(service, ctx, binder.Take(param))
		}}
	}
}

func guarded[S, P any](admits func(context.Context, P) (bool, error), method func(S, context.Context, P) error) func(S, context.Context, P) error {
	return func(service S, ctx context.Context, param P) error {
		if admitted, err := admits(ctx, param); err != nil || !admitted {
			return err
		}
		return method(service, ctx, param)
	}
}

func declareRoute[S any](r topology.Route, method reflect.Value, options []HandlerOption) Option {
	for _, option := range options {
		option.refine(&r.Policy)
	}
	return topology.Option(func(d *topology.Declaration) {
		r := r
		if r.Method = topology.MethodOf[S](d, method); r.Role == topology.ByValue && r.Value == "" {
			d.Errorf("handler %s: the type is empty; for records without a type, use listener.Fallback", r.Name)
		}
		d.Routes = append(d.Routes, r)
	})
}
