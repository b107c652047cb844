package listener

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/compile"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Option is one line of a listener's declaration.
type Option interface {
	declarer
}

// Embedding these keeps what only Headwater's own packages call out of the documentation.
type (
	declarer     = topology.Declarer
	formatOption = topology.FormatOption
	sending      = topology.Sending
)

// HandlerOption is an [Option] that can also follow a handler's method, as in
// On("order.placed", (*Billing).Placed, Timeout(time.Second)). There it replaces
// the listener's, except that filters and middleware add up.
type HandlerOption interface {
	Option
	refine(*topology.Policy)
}

type policyOption func(*topology.Policy)

func (o policyOption) Declare(d *topology.Declaration) { o(&d.Policy) }

func (o policyOption) refine(p *topology.Policy) { o(p) }

// For declares a listener: one consumer group whose records go to the methods
// of one service. Pass the result to app.Run.
//
// The constructor is an ordinary fx constructor of that service. Besides the
// app's dependencies it can take the outputs and state declared here. They and
// the service are private to this listener.
//
// A mistake in the declaration stops start-up with a message that names it.
func For(constructor any, options ...Option) fx.Option {
	d := &topology.Declaration{TypeHeader: DefaultTypeHeader, Injected: map[reflect.Type]any{}}
	for _, option := range options {
		option.Declare(d)
	}
	service := serviceOf(constructor, d)
	if d.Group == "" {
		// Each run of a broadcast listener adds a random part to the name.
		if d.Group = nameOf(service); !d.Broadcast {
			d.Errorf("it needs a consumer group that no other service has; add listener.Group. "+
				"If it has run without one, listener.Group(%q) keeps its position and state", d.Group)
		}
	}
	if service == nil {
		return fx.Error(compile.Err(d))
	}

	middleware := slices.Clone(d.Policy.Middleware)
	for _, route := range d.Routes {
		middleware = append(middleware, route.Policy.Middleware...)
	}
	// The check comes first, so that a mistake is found before any constructor runs.
	build := func(args []reflect.Value, middleware []Middleware) []*plan.Listener {
		next := func(policy topology.Policy) (taken []Middleware) {
			taken, middleware = middleware[:len(policy.Middleware)], middleware[len(policy.Middleware):]
			return taken
		}
		shared := slices.Concat(args[1].Interface().(everywhere), next(d.Policy))
		return args[0].Interface().(*compile.Checked).Bind(args[2], func(h *plan.Handler, route topology.Route) {
			wrap(h, slices.Concat(shared, next(route.Policy)))
		})
	}
	private := []any{fx.Private, constructor, func(env *topology.Environment) (*compile.Checked, error) { return compile.Check(*d, env) }}
	for _, provide := range d.Injected {
		private = append(private, provide)
	}
	return fx.Module("listener "+d.Group,
		fx.Provide(append(private, d.Named...)...),
		described(topology.Declared{Listener: d}),
		provideWith(middleware, build, topology.ListenersGroup,
			parameter{reflect.TypeFor[*compile.Checked](), ""}, parameter{reflect.TypeFor[everywhere](), `optional:"true"`}, parameter{service, ""}),
	)
}

// serviceOf returns the type that the handlers are methods of, or nil.
func serviceOf(constructor any, d *topology.Declaration) reflect.Type {
	var service reflect.Type
	if t := reflect.TypeOf(constructor); t != nil && t.Kind() == reflect.Func && t.NumOut() > 0 {
		service = t.Out(0)
	} else if _, annotated := constructor.(fmt.Stringer); annotated && len(d.Routes) > 0 {
		// The result of fx.Annotate hides its function; fx checks it later.
		service = d.Routes[0].Service
	} else {
		d.Errorf("the first argument of listener.For must be a function that returns the service, not %T", constructor)
		return nil
	}
	check := func(m topology.Method) {
		if !service.AssignableTo(m.Service) {
			d.Errorf("%s is a method of %v, but the constructor returns %v", m.Name, m.Service, service)
		}
	}
	for _, route := range d.Routes {
		check(route.Method)
	}
	for _, hook := range d.Hooks {
		check(hook.Method)
	}
	return service
}

// nameOf is what a listener with no group is called.
func nameOf(service reflect.Type) string {
	if service == nil {
		return "unnamed"
	}
	if service.Kind() == reflect.Pointer {
		service = service.Elem()
	}
	// Every program has a package main, so that name would join strangers.
	if pkg, _, _ := strings.Cut(service.String(), "."); pkg != "main" {
		return pkg
	}
	return strings.ToLower(service.Name())
}
