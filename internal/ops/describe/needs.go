package describe

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// needs is what a service asks of one cluster.
type needs struct {
	// Cluster is "" for the default one.
	Cluster string
	Topics  []cluster.Requirement
	ACLs    []acl
}

// usage is what a service does on one cluster, with its variables expanded.
type usage struct {
	declared        []topology.Topic
	written, tables []string
	listeners       []*plan.Listener
}

// needs fails for a name that it cannot expand, since a guess would get the wrong topic made.
func (s Service) needs() (all []needs, _ error) {
	r := &resolver{env: s.Env, usages: map[string]*usage{}}
	for _, t := range s.Topics {
		t.Name = r.topic(t.Name)
		r.on(t.Name).declared = append(r.on(t.Name).declared, t)
	}
	for _, d := range s.listeners() {
		r.addListener(d)
	}
	for _, declared := range s.Declared {
		if declared.Table != nil {
			topic := r.topic(declared.Table.Topic)
			r.on(topic).tables = append(r.on(topic).tables, topic)
		}
	}
	for _, p := range s.producers() {
		if topic := r.addOutput(p.Writes.Topic); p.Reads != nil {
			r.add(&plan.Listener{Group: topology.ReplyGroup(topic), Topics: []string{r.topic(p.Reads.Topic)}, Broadcast: true})
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	for _, name := range slices.Sorted(maps.Keys(r.usages)) {
		u := r.usages[name]
		topics := cluster.Requirements(s.Kafka, u.declared, u.listeners, u.tables)
		all = append(all, needs{name, topics, u.acls(s.Kafka, s.Console, topics)})
	}
	return all, nil
}

// resolver sorts a service's declarations by cluster, and gathers their mistakes.
type resolver struct {
	env    *topology.Environment
	usages map[string]*usage
	err    error
}

func (r *resolver) keep(name string, err error) string {
	r.err = errors.Join(r.err, err)
	return name
}

func (r *resolver) topic(declared string) string { return r.keep(r.env.Topic(declared)) }

func (r *resolver) on(topic string) *usage {
	name, _ := plan.SplitTopic(topic)
	if r.usages[name] == nil {
		r.usages[name] = &usage{}
	}
	return r.usages[name]
}

func (r *resolver) addOutput(declared string) string {
	topic := r.topic(declared)
	u := r.on(topic)
	u.declared, u.written = append(u.declared, topology.Topic{Name: topic}), append(u.written, topic)
	return topic
}

func (r *resolver) add(l *plan.Listener) {
	u := r.on(l.Home())
	u.listeners = append(u.listeners, l)
}

func (r *resolver) addListener(d *topology.Declaration) {
	var outputs []string
	for _, o := range outlets(d) {
		outputs = append(outputs, r.addOutput(o.Topic))
	}
	l := d.Outline()
	l.Outputs = outputs
	l.Naming = r.env.Naming
	l.Group, l.Topics = r.keep(r.env.Expand(l.Group)), nil
	for _, declared := range d.Topics {
		for _, topic := range plan.SplitList(r.keep(r.env.Expand(declared))) {
			l.Topics = append(l.Topics, r.keep(topic, plan.CheckTopic(topic)))
		}
	}
	if d.Time != nil {
		l.Time = new(*d.Time)
		l.Time.After = nil
		for _, group := range d.Time.After {
			l.Time.After = append(l.Time.After, r.topic(group))
		}
	}
	feeders := l.Split()
	for _, feeder := range feeders {
		r.addOutput(feeder.Outputs[0])
	}
	if strings.HasPrefix(l.Pattern, "${") {
		l.Pattern = r.keep(r.env.Expand(l.Pattern))
	}
	if _, err := l.Matcher(); r.err != nil || err != nil {
		r.err = errors.Join(r.err, err)
		return
	} else if len(l.Topics) == 0 && l.Pattern == "" {
		r.err = fmt.Errorf("listener %s: it needs a topic, and with state no pattern", l.Group)
		return
	}
	var onDeadLetter *plan.Handler
	if slices.ContainsFunc(d.Routes, func(route topology.Route) bool { return route.Role == topology.DeadLetter }) {
		onDeadLetter = &plan.Handler{}
	}
	for _, reader := range append(feeders, l) {
		for _, each := range append(reader.Derive(onDeadLetter), reader) {
			r.add(each)
		}
	}
}

// Access writes tables of the topics and ACLs that the service needs on each cluster.
func (s Service) Access(w io.Writer) error {
	all, err := s.needs()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, n := range all {
		if n.Cluster != "" {
			_, _ = fmt.Fprintf(table, "On cluster %s:\n\n", n.Cluster)
		}
		_, _ = fmt.Fprintln(table, "TOPIC\tSETTINGS")
		for _, t := range n.Topics {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", t.Name, t.Details())
		}
		_, _ = fmt.Fprintln(table, "\nRESOURCE\tNAME\tPATTERN\tOPERATIONS")
		for _, a := range n.ACLs {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", a.Type, a.Name, a.Pattern, strings.Join(a.Operations, ", "))
		}
		_, _ = fmt.Fprintln(table)
	}
	return table.Flush()
}
