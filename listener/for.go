package listener

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/scheduler"
	"github.com/headwater/headwater/internal/topology"
)

// Option is one line of a listener's declaration.
type Option func(*topology.Declaration)

// For declares a listener: one consumer group whose records go to the methods
// of one service. Pass the result to app.Run.
//
// The constructor is an ordinary fx constructor of that service. Besides the
// app's dependencies it can take the outputs and state declared here. They and
// the service are private to this listener.
//
// A mistake in the declaration stops start-up with a message that names it.
func For(constructor any, options ...Option) fx.Option {
	d := &topology.Declaration{Injected: map[reflect.Type]any{}}
	d.Router.Header = DefaultTypeHeader
	Retry(Backoff{})(d)
	for _, option := range options {
		option(d)
	}
	service := serviceOf(constructor, d)
	if d.Group == "" {
		d.Group = defaultGroup(service)
	}
	checkTopics(d)
	checkRoutes(d)
	if len(d.Mistakes) > 0 {
		for i, err := range d.Mistakes {
			d.Mistakes[i] = fmt.Errorf("listener %s: %w", d.Group, err)
		}
		return fx.Error(errors.Join(d.Mistakes...))
	}

	private := []any{constructor, fx.Private}
	for _, provide := range d.Injected {
		private = append(private, provide)
	}
	signature := reflect.FuncOf([]reflect.Type{service}, []reflect.Type{reflect.TypeFor[*topology.Listener]()}, false)
	build := reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(bind(d, args[0]))}
	})
	return fx.Module("listener "+d.Group,
		fx.Provide(private...),
		fx.Provide(fx.Annotate(build.Interface(), fx.ResultTags(topology.ListenersGroup))),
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
		d.Mistake("the first argument of listener.For must be a function that returns the service, not %T", constructor)
		return nil
	}
	for _, route := range d.Routes {
		if !service.AssignableTo(route.Service) {
			d.Mistake("handler %s is a method of %v, but the constructor returns %v", route.Name, route.Service, service)
		}
	}
	return service
}

func defaultGroup(service reflect.Type) string {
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

func checkTopics(d *topology.Declaration) {
	if err := topology.CheckName("group", d.Group); err != nil {
		d.Mistake("%w, with listener.Group", err)
	}
	for _, topic := range slices.Concat(d.Topics, d.Outputs) {
		if err := topology.CheckTopic(topic); err != nil {
			d.Mistake("%w", err)
		}
	}
	if len(d.Topics) == 0 {
		d.Mistake("no topic; add listener.Topics")
		return
	}
	elsewhere := func(topic string) bool {
		home, _ := topology.SplitTopic(d.Topics[0])
		cluster, _ := topology.SplitTopic(topic)
		return cluster != home
	}
	if slices.ContainsFunc(d.Topics, elsewhere) {
		d.Mistake("its topics are on different clusters; give each cluster a listener of its own")
	}
	if i := slices.IndexFunc(d.Outputs, elsewhere); i >= 0 && d.ExactlyOnce {
		d.Mistake("exactly once, which state turns on too, cannot span two clusters, but %s and %s are on different ones", d.Topics[0], d.Outputs[i])
	}
	if len(d.Stores) > 0 && len(d.Topics) > 1 {
		d.Mistake("a listener with state reads one topic, because the partitions of two are not assigned together; " +
			"to join streams, emit both to one topic under different header values")
	}
	if len(d.Stores) > 0 && d.Order == scheduler.Unordered {
		d.Mistake("state needs the records of a key in order; remove listener.Unordered")
	}
}

func checkRoutes(d *topology.Declaration) {
	type slot struct {
		role  topology.Role
		value string
	}
	taken := map[slot]string{}
	count := map[topology.Role]int{}
	for _, route := range d.Routes {
		count[route.Role]++
		s := slot{route.Role, route.Value}
		if other, ok := taken[s]; ok {
			d.Mistake("two handlers for %s: %s and %s", describe(route, d.Router.Header), other, route.Name)
		}
		taken[s] = route.Name
	}
	switch {
	case len(d.Routes) == 0:
		d.Mistake("no handler; add listener.On or listener.OnEvery")
	case count[topology.Every] > 0 && count[topology.ByValue]+count[topology.Fallback] > 0:
		d.Mistake("listener.OnEvery takes all records, so it cannot go with listener.On or listener.Fallback")
	case d.Router.IgnoreOthers && count[topology.Every]+count[topology.Fallback] > 0:
		d.Mistake("listener.IgnoreOthers has nothing to ignore beside listener.Fallback or listener.OnEvery")
	}
}

func describe(route topology.Route, header string) string {
	switch route.Role {
	case topology.ByValue:
		return fmt.Sprintf("%s %q", header, route.Value)
	case topology.Tombstone:
		return "tombstones"
	case topology.Fallback:
		return "other types"
	default:
		return "every record"
	}
}

// bind returns a copy of the declared listener whose handlers call service.
func bind(d *topology.Declaration, service reflect.Value) *topology.Listener {
	l := d.Listener
	router := &l.Router
	router.ByValue = map[string]*topology.Handler{}
	for _, route := range d.Routes {
		h := &topology.Handler{Name: route.Name, Handle: route.Bind(service)}
		router.Handlers = append(router.Handlers, h)
		switch route.Role {
		case topology.ByValue:
			router.ByValue[route.Value] = h
		case topology.Tombstone:
			router.Tombstone = h
		case topology.Fallback, topology.Every:
			router.Fallback = h
		}
	}
	return &l
}
