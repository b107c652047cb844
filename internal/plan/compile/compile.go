// Package compile checks a declaration against the settings, and makes the listeners that
// the engine runs.
package compile

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/breaker"
	"github.com/headwater/headwater/internal/process/ratelimit"
)

// Checked is a declaration that has met the settings and passed all checks.
type Checked struct {
	declared topology.Declaration
	env      *topology.Environment
	// makers go with the routes.
	makers []func(service reflect.Value) *plan.Handler
	// codecs go with the stores.
	codecs     []*plan.Codec
	partitions []int32
	// find is nil to route on a header.
	find plan.TypeFinder
	// keys are by topic.
	keys map[string]keyFunc
}

// Check leaves the declaration as it is, for other apps in the process.
func Check(declared topology.Declaration, env *topology.Environment) (*Checked, error) {
	c := &Checked{declared: declared, env: env}
	d := &c.declared
	d.Errors, d.Routes, d.Outputs = slices.Clone(d.Errors), slices.Clone(d.Routes), slices.Clone(d.Outputs)
	d.Naming = env.Naming
	settleEventTime(d)
	for i := range d.Routes {
		route := &d.Routes[i]
		if route.Result == nil && (route.Policy.SendTo != nil || route.Policy.ReplyTo != nil) {
			d.Errorf("handler %s returns no result to send; register it with listener.Respond", route.Name)
		}
		if route.Policy = route.Policy.Under(d.Policy); route.Role == topology.DeadLetter {
			route.Policy.Guards = nil
		}
		maker, err := route.Compile(env, route.Policy)
		for _, err := range append(slices.Clone(route.Policy.Errors), err) {
			if err != nil {
				d.Errorf("handler %s: %w", route.Name, err)
			}
		}
		c.makers = append(c.makers, maker)
		if route.Result != nil {
			for _, to := range route.Policy.Destinations() {
				d.Outputs = append(d.Outputs, to.Topic)
			}
		}
	}
	if expandNames(d, env) {
		checkTopics(d)
		c.checkTimeOrder()
	}
	settleBatchOrder(d)
	checkCombinations(d)
	checkRoutes(d)
	checkDue(d)
	checkGuards(d)
	c.openCodecs()
	c.parsePartitions()
	if len(d.Errors) == 0 {
		c.openTypes(env)
	}
	return c, Err(d)
}

func (c *Checked) parsePartitions() {
	if d := &c.declared; d.Partitions != nil {
		list, err := c.env.Expand(*d.Partitions)
		if err == nil {
			c.partitions, err = plan.ParsePartitions(list)
		}
		if err != nil {
			d.Errorf("listener.Partitions: %w", err)
		}
	}
}

func (c *Checked) openCodecs() {
	d := &c.declared
	for i, open := range d.Codecs {
		codec, err := open(d, c.env)
		if c.codecs = append(c.codecs, codec); err != nil {
			d.Errorf("state %q: %w", d.Stores[i].Name, err)
		}
	}
	var declared []string
	for _, s := range d.Stores {
		declared = append(declared, s.Name)
	}
	for name := range d.StateRules {
		if !slices.Contains(declared, name) {
			d.Errorf("state.Upgrade, Removed, Format, Expire or Rank names state %q, which the listener does not declare; it has %q", name, declared)
		}
	}
}

// openTypes readies the source of the records' types, and tells the app's outlets of it.
func (c *Checked) openTypes(env *topology.Environment) {
	d := &c.declared
	byHeader := d.TypeSource == nil || d.Policy.Formats.CloudEvents
	if byHeader && slices.ContainsFunc(d.Routes, func(r topology.Route) bool { return r.Role == topology.ByValue }) {
		env.NoteReader(d.Outline())
	}
	if d.TypeSource != nil {
		var err error
		if c.find, err = d.TypeSource.Open(env, d.Routes); err != nil {
			d.Errorf("%w", err)
		}
	}
}

func expandNames(d *topology.Declaration, env *topology.Environment) (ok bool) {
	before := len(d.Errors)
	expand := func(name string) string {
		name, err := env.Expand(name)
		if err != nil {
			d.Errorf("%w", err)
		}
		return name
	}
	declared := d.Topics
	d.Group, d.Topics = expand(d.Group), nil
	for _, name := range declared {
		names := []string{expand(name)}
		if names[0] != name {
			// A variable can hold a list.
			names = plan.SplitList(names[0])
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
	for i := range d.Routes {
		d.Routes[i].Policy.Topic = expand(d.Routes[i].Policy.Topic)
	}
	// In a pattern, a lone dollar sign is its own.
	if strings.HasPrefix(d.Pattern, "${") {
		d.Pattern = expand(d.Pattern)
	}
	return len(d.Errors) == before
}

// Bind returns the listener with handlers that call service, and after it those that feed it its topics or read
// its retry and dead-letter topics. It hands wrap each route's handler, in their order.
func (c *Checked) Bind(service reflect.Value, wrap func(*plan.Handler, topology.Route)) []*plan.Listener {
	d, limiters := &c.declared, map[*float64]*ratelimit.Limiter{}
	l := d.Outline()
	var handlers, routed []*plan.Handler
	var onDeadLetter *plan.Handler
	for i, route := range d.Routes {
		h := c.makers[i](service)
		c.applyPolicy(h, route, limiters)
		wrap(h, route)
		if handlers = append(handlers, h); route.Role != topology.DeadLetter {
			routed = append(routed, h)
		} else if onDeadLetter = h; l.Timed() {
			skipWindowsAndTimers(h, route)
		}
	}
	l.Codecs, l.Switch, l.Router = c.codecs, plan.NewSwitch(d.OnDemand), *c.router("", handlers)
	l.Partitions = c.partitions
	l.Router.Handlers, l.Router.ByTopic = routed, map[string]*plan.Router{}
	for _, topic := range routedTopics(d) {
		l.Router.ByTopic[c.env.FullName(topic)] = c.router(topic, handlers)
	}
	derived := c.split(l)
	for _, reader := range append([]*plan.Listener{l}, derived...) {
		derived = append(derived, reader.Derive(onDeadLetter)...)
	}
	for _, hook := range d.Hooks {
		hook.Bind(service, &l.Hooks)
	}
	return append([]*plan.Listener{l}, derived...)
}

func (c *Checked) applyPolicy(h *plan.Handler, route topology.Route, limiters map[*float64]*ratelimit.Limiter) {
	policy, attempts := route.Policy, 0
	if len(c.declared.RetryDelays) > 0 && route.Role != topology.DeadLetter {
		attempts = 1
	}
	h.Name, h.Timeout, h.Filters, h.Payload = route.Name, policy.Timeout, policy.Filters, binding.PartsOf(route.Param).Payload
	h.Retry = cmp.Or(policy.Retry, plan.Retry{Attempts: attempts}.Filled())
	if h.Retry.NeedsEvidence && c.declared.Broadcast {
		// It has no dead letters, and a record that one replica skips another may handle.
		h.Retry.Attempts, h.Retry.NeedsEvidence = -1, false
	}
	// Retry topics say themselves how often a record is tried.
	h.Retry.NeedsEvidence = h.Retry.NeedsEvidence && attempts == 0
	if policy.Breaker.Failures > 0 {
		h.Breaker = breaker.New(policy.Breaker.Failures, policy.Breaker.Pause)
	} else if h.Retry.NeedsEvidence {
		h.Breaker = breaker.Default()
	}
	if perSecond := policy.Rate; perSecond != nil && limiters[perSecond] == nil {
		limiters[perSecond] = ratelimit.New(*perSecond)
	}
	h.Limiter = limiters[policy.Rate]
}
