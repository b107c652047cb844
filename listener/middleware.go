package listener

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Middleware runs around each attempt at a record, decoding included. It calls next
// at most once, with ctx or a context derived from it, and must not change r. Its
// result counts as the handler's: after nil, what the handler emitted is kept.
//
// For a batch it runs once, with the first record, and sees no error where only
// single records failed.
type Middleware func(ctx context.Context, r Record, next func(context.Context) error) error

// Use adds middleware, outermost first. Each argument is a [Middleware], or an fx
// constructor that returns one.
func Use(middleware ...any) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		constructors, err := constructorsOf(middleware)
		if p.Middleware = append(p.Middleware, constructors...); err != nil {
			p.Errorf("listener.Use: %w", err)
		}
	})
}

// everywhere is the app's middleware.
type everywhere []Middleware

// UseEverywhere is [Use] for all listeners, outside their own middleware. Pass the
// result to app.Run, once.
func UseEverywhere(middleware ...any) fx.Option {
	constructors, err := constructorsOf(middleware)
	if err != nil {
		return fx.Error(fmt.Errorf("listener.UseEverywhere: %w", err))
	}
	return fx.Module("middleware", provideWith(constructors, func(_ []reflect.Value, all []Middleware) everywhere { return all }, ""))
}

// Filter skips, and counts, the records for which wanted returns false. It runs
// before middleware and decoding, and must not change the record.
func Filter(wanted func(Record) bool) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if wanted == nil {
			p.Errorf("listener.Filter needs a function")
		}
		p.Filters = append(p.Filters, func(r *record.Record) bool { return wanted(view(r)) })
	})
}

// RateLimit spaces out the calls of each replica, retries included; a batch is one
// call. Given to a listener, it is shared by the handlers that have none of their own.
//
// A record that waits for its turn takes no worker.
func RateLimit(perSecond float64) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if p.Rate = new(perSecond); perSecond < 1e-4 || perSecond > 1e9 || math.IsNaN(perSecond) {
			p.Errorf("listener.RateLimit(%v): it must be between 0.0001 and 1e9", perSecond)
		}
	})
}

func constructorsOf(middleware []any) (constructors []any, err error) {
	want := reflect.TypeFor[Middleware]()
	for _, m := range middleware {
		switch v := reflect.ValueOf(m); {
		case v.Kind() == reflect.Func && !v.IsNil() && v.CanConvert(want):
			constructors = append(constructors, func() Middleware { return v.Convert(want).Interface().(Middleware) })
		case v.Kind() == reflect.Func && !v.IsNil() && v.Type().NumOut() > 0 && v.Type().Out(0) == want:
			constructors = append(constructors, m)
		default:
			return nil, fmt.Errorf("%T is neither a listener.Middleware nor a function that returns one", m)
		}
	}
	return constructors, nil
}

type parameter struct {
	t   reflect.Type
	tag string
}

// provideWith provides what build makes of the parameters and the constructors'
// middleware. Each of those gets a name, because a value group has no order.
func provideWith[T any](constructors []any, build func([]reflect.Value, []Middleware) T, resultTag string, parameters ...parameter) fx.Option {
	first, private := len(parameters), []any{fx.Private}
	for i, constructor := range constructors {
		tag := fmt.Sprintf(`name:"middleware %d"`, i+1)
		private = append(private, fx.Annotate(constructor, fx.ResultTags(tag)))
		parameters = append(parameters, parameter{reflect.TypeFor[Middleware](), tag})
	}
	types, tags := make([]reflect.Type, len(parameters)), make([]string, len(parameters))
	for i, p := range parameters {
		types[i], tags[i] = p.t, p.tag
	}
	function := reflect.MakeFunc(reflect.FuncOf(types, []reflect.Type{reflect.TypeFor[T]()}, false), func(args []reflect.Value) []reflect.Value {
		var middleware []Middleware
		for _, arg := range args[first:] {
			middleware = append(middleware, arg.Interface().(Middleware))
		}
		return []reflect.Value{reflect.ValueOf(build(args, middleware))}
	})
	return fx.Options(fx.Provide(private...), fx.Provide(fx.Annotate(function.Interface(), fx.ParamTags(tags...), fx.ResultTags(resultTag))))
}

func wrap(h *plan.Handler, middleware []Middleware) {
	for _, m := range slices.Backward(middleware) {
		if h.Batch == nil {
			inner := h.Handle
			h.Handle = func(ctx context.Context, r *record.Record) error {
				return m(ctx, view(r), func(ctx context.Context) error { return inner(ctx, r) })
			}
			continue
		}
		inner := h.Batch.Handle
		h.Batch.Handle = func(ctx context.Context, records []*record.Record, errs []error) error {
			return m(ctx, view(records[0]), func(ctx context.Context) error { return inner(ctx, records, errs) })
		}
	}
}
