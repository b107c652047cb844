package listener

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/handle/breaker"
	"github.com/headwater/headwater/internal/handle/ratelimit"
	"github.com/headwater/headwater/internal/topology"
)

// plan is a declaration that has met the settings and passed all checks.
type plan struct {
	topology.Declaration
	// makers go with the routes.
	makers []func(service reflect.Value) *topology.Handler
}

// resolve leaves the declaration as it is, for other apps in the process.
func resolve(declared topology.Declaration, env *topology.Environment) (*plan, error) {
	p := &plan{Declaration: declared}
	d := &p.Declaration
	d.Mistakes, d.Routes, d.Outputs = slices.Clone(d.Mistakes), slices.Clone(d.Routes), slices.Clone(d.Outputs)
	settleEventTime(d)
	for i := range d.Routes {
		route := &d.Routes[i]
		if route.Result == nil && (route.Policy.SendTo != nil || route.Policy.ReplyTo != nil) {
			d.Mistake("handler %s returns no result to send; register it with listener.Respond", route.Name)
		}
		route.Policy = route.Policy.Under(d.Policy)
		maker, err := route.Compile(env, route.Policy)
		for _, err := range append(slices.Clone(route.Policy.Mistakes), err) {
			if err != nil {
				d.Mistake("handler %s: %w", route.Name, err)
			}
		}
		p.makers = append(p.makers, maker)
		if route.Result != nil {
			for _, to := range route.Policy.Destinations() {
				d.Outputs = append(d.Outputs, to.Topic)
			}
		}
	}
	if expandNames(d, env) {
		checkTopics(d)
	}
	checkCombinations(d)
	checkRoutes(d)
	checkDue(d)
	return p, mistakes(d)
}

func expandNames(d *topology.Declaration, env *topology.Environment) (ok bool) {
	before := len(d.Mistakes)
	expand := func(name string) string {
		name, err := env.Expand(name)
		if err != nil {
			d.Mistake("%w", err)
		}
		return name
	}
	declared := d.Topics
	d.Group, d.Topics = expand(d.Group), nil
	for _, name := range declared {
		names := []string{expand(name)}
		if names[0] != name {
			// A variable can hold a list.
			names = topology.SplitList(names[0])
		}
		for _, name := range names {
			if !slices.Contains(d.Topics, name) {
				d.Topics = append(d.Topics, name)
			}
		}
	}
	for i, name := range d.Outputs {
		d.Outputs[i] = expand(name)
	}
	// In a pattern, a lone dollar sign is its own.
	if strings.HasPrefix(d.Pattern, "${") {
		d.Pattern = expand(d.Pattern)
	}
	return len(d.Mistakes) == before
}

// bind returns the listener with handlers that call service, and after it those
// that read its retry and dead-letter topics. The middleware is the listener's and
// then each route's, as declared.
func (p *plan) bind(service reflect.Value, outermost, middleware []Middleware) []*topology.Listener {
	l := p.Listener
	l.Switch, l.Router.ByValue, l.Router.Due = &topology.Switch{}, map[string]*topology.Handler{}, map[string]*topology.Handler{}
	next := func(n int) (taken []Middleware) {
		taken, middleware = middleware[:n], middleware[n:]
		return taken
	}
	shared, limiters := slices.Concat(outermost, next(len(p.Policy.Middleware))), map[*float64]*ratelimit.Limiter{}
	var onDeadLetter *topology.Handler
	for i, route := range p.Routes {
		h := p.makers[i](service)
		p.applyPolicy(h, route, limiters)
		wrap(h, slices.Concat(shared, next(len(route.Policy.Middleware))))
		switch route.Role {
		case topology.ByValue:
			l.Router.ByValue[route.Value] = h
		case topology.Tombstone:
			l.Router.Tombstone = h
		case topology.Fallback, topology.Every:
			l.Router.Fallback = h
		case topology.Due:
			l.Router.Due[l.StoreOf(route).Name], h.Filters = h, nil
		case topology.DeadLetter:
			if l.Timed() {
				skipWindowsAndTimers(h, route)
			}
			onDeadLetter = h
			continue
		}
		l.Router.Handlers = append(l.Router.Handlers, h)
	}
	if l.Router.Batch() != nil {
		l.Order = scheduler.ByPartition
	}
	derived := l.Derive(onDeadLetter)
	for _, hook := range p.Hooks {
		hook.Bind(service, &l.Hooks)
	}
	return append([]*topology.Listener{&l}, derived...)
}

func (p *plan) applyPolicy(h *topology.Handler, route topology.Route, limiters map[*float64]*ratelimit.Limiter) {
	policy, attempts := route.Policy, 0
	if len(p.RetryDelays) > 0 && route.Role != topology.DeadLetter {
		attempts = 1
	}
	h.Name, h.Timeout, h.Filters = route.Name, policy.Timeout, policy.Filters
	h.Retry = cmp.Or(policy.Retry, Backoff{Attempts: attempts}.filled())
	if policy.Breaker.Failures > 0 {
		h.Breaker = breaker.New(policy.Breaker.Failures, policy.Breaker.Pause)
	}
	if perSecond := policy.Rate; perSecond != nil && limiters[perSecond] == nil {
		limiters[perSecond] = ratelimit.New(*perSecond)
	}
	h.Limiter = limiters[policy.Rate]
}
