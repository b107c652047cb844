package compile

import (
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

func checkRoutes(d *topology.Declaration) {
	for _, route := range d.Routes {
		if topic := route.Policy.Topic; topic != "" && (route.Role == topology.DeadLetter || route.Role == topology.Due) {
			d.Errorf("handler %s takes none of a topic's own records, so listener.InTopic does not apply to it", route.Name)
		} else if topic != "" && !d.Outline().Reads(topic) {
			d.Errorf("handler %s is for topic %s, which the listener does not read; add it to listener.Topics", route.Name, topic)
		}
	}
	topics := routedTopics(d)
	if len(topics) == 0 {
		checkRoutesOf(d, d.Routes, "")
		return
	}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(topics, d.Topics)))) {
		checkRoutesOf(d, routesOf(d, topic), "topic "+topic+": ")
	}
}

// routedTopics are those that have a handler of their own.
func routedTopics(d *topology.Declaration) (topics []string) {
	for _, route := range d.Routes {
		if topic := route.Policy.Topic; topic != "" && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}

// routesOf leaves out the routes for all topics whose place one of the topic's own takes.
func routesOf(d *topology.Declaration, topic string) []topology.Route {
	return slices.DeleteFunc(slices.Clone(d.Routes), func(r topology.Route) bool { return !serves(d, r, topic) })
}

func serves(d *topology.Declaration, r topology.Route, topic string) bool {
	if r.Policy.Topic != "" || topic == "" {
		return r.Policy.Topic == topic
	}
	rest := func(r topology.Route) bool { return r.Role == topology.Every || r.Role == topology.Fallback }
	return !slices.ContainsFunc(d.Routes, func(own topology.Route) bool {
		takesAll := own.Role == topology.Every && !own.Batched && r.Role == topology.ByValue
		return own.Policy.Topic == topic && (own.Role == r.Role && own.Value == r.Value || rest(own) && rest(r) || takesAll)
	})
}

func checkRoutesOf(d *topology.Declaration, routes []topology.Route, where string) {
	type slot struct {
		role  topology.Role
		value string
	}
	taken := map[slot]string{}
	count := map[topology.Role]int{}
	for _, route := range routes {
		count[route.Role]++
		s := slot{route.Role, route.Value}
		if route.Role == topology.Due {
			s.value = route.Param.String()
		}
		if other, ok := taken[s]; ok {
			var remedy string
			if len(d.Topics) > 1 && route.Policy.Topic == "" && route.Role != topology.Due && route.Role != topology.DeadLetter {
				remedy = "; if they are for different topics, give each a listener.InTopic"
			}
			d.Errorf("%stwo handlers for %s: %s and %s%s", where, describe(route, d.TypeName()), other, route.Name, remedy)
		}
		taken[s] = route.Name
	}
	switch {
	case len(routes) == count[topology.DeadLetter]+count[topology.Due] && (where == "" || !d.IgnoreOthers):
		d.Errorf("%sno handler; add listener.On or listener.OnEvery", where)
	case count[topology.Every] > 0 && count[topology.ByValue] > 0 && !slices.ContainsFunc(routes, func(r topology.Route) bool { return r.Batched }):
		d.Errorf("%slistener.OnEvery takes all records, so it cannot go with listener.On; use listener.Fallback for the others", where)
	case count[topology.Every] > 0 && count[topology.Fallback] > 0:
		d.Errorf("%slistener.OnEvery and listener.OnBatch take the records that listener.Fallback would; remove one", where)
	case d.IgnoreOthers && where == "" && count[topology.Every]+count[topology.Fallback] > 0:
		d.Errorf("listener.IgnoreOthers has nothing to ignore beside listener.Fallback, listener.OnEvery or listener.OnBatch")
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
	case topology.DeadLetter:
		return "dead letters"
	case topology.Due:
		return route.Param.String()
	default:
		return "every record"
	}
}

// router returns the one for a topic, or for those with no handler of their own. The handlers go with the routes.
func (c *Checked) router(topic string, handlers []*plan.Handler) *plan.Router {
	d := &c.declared
	r := d.Outline().Router
	r.Find, r.ByValue, r.Due = c.find, map[string]*plan.Handler{}, map[string]*plan.Handler{}
	for i, route := range d.Routes {
		if !serves(d, route, topic) {
			continue
		}
		switch h := handlers[i]; route.Role {
		case topology.ByValue:
			r.ByValue[route.Value] = h
		case topology.Tombstone:
			r.Tombstone = h
		case topology.Fallback, topology.Every:
			r.Fallback = h
		case topology.Due:
			r.Due[d.StoreOf(route).Name], h.Filters = h, nil
		case topology.DeadLetter:
			continue
		}
		r.Handlers = append(r.Handlers, handlers[i])
	}
	return &r
}
