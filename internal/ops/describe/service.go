// Package describe writes down what a service declares, with no broker and without
// running its constructors: its settings, its topology, its AsyncAPI document, and the topics
// and ACLs that it needs.
//
// It may import topology, cluster, letters, binding and environ.
package describe

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Service is what there is to describe.
type Service struct {
	Name, Version string
	Declared      []topology.Declared
	Env           *topology.Environment
	// Topics are those of app.Topics and the producers, and Kafka says how they would be created.
	Topics  []topology.Topic
	Kafka   cluster.Settings
	Console Console
}

// name fills in what variables it can, so that a description needs none set.
func (s Service) name(declared string) string {
	if name, err := s.Env.Expand(declared); err == nil {
		return name
	}
	return declared
}

// topics returns those that a listener reads, or its pattern.
func (s Service) topics(d *topology.Declaration) (names []string) {
	if d.Pattern != "" {
		return []string{s.name(d.Pattern)}
	}
	for _, declared := range d.Topics {
		names = append(names, plan.SplitList(s.name(declared))...)
	}
	if d.Time != nil && len(d.Time.After) > 0 {
		step := d.Outline()
		step.Split()
		names = append(names, s.name(step.Topics[0]))
	}
	return names
}

// listeners and producers are sorted, because fx shuffles a value group.
func (s Service) listeners() (all []*topology.Declaration) {
	for _, declared := range s.Declared {
		if declared.Listener != nil {
			all = append(all, declared.Listener)
		}
	}
	slices.SortFunc(all, func(a, b *topology.Declaration) int { return cmp.Compare(a.Group, b.Group) })
	return all
}

func (s Service) producers() []topology.Declared {
	all := slices.DeleteFunc(slices.Clone(s.Declared), func(declared topology.Declared) bool { return declared.Writes == nil })
	slices.SortFunc(all, func(a, b topology.Declared) int {
		return cmp.Or(cmp.Compare(a.Writes.Topic, b.Writes.Topic), cmp.Compare(a.Writes.Type.String(), b.Writes.Type.String()))
	})
	return all
}

// outlets returns where a listener's emits and its handlers' results go.
func outlets(d *topology.Declaration) []topology.Outlet {
	all := slices.Clone(d.Emits)
	for _, route := range d.Routes {
		for _, o := range route.Policy.Under(d.Policy).Destinations() {
			if o.Type = route.Result; o.Type != nil {
				all = append(all, o)
			}
		}
	}
	return all
}

// Settings writes a table of the variables, with no values but their defaults.
func (s Service) Settings(w io.Writer) error {
	all := s.placeholders()
	for _, declared := range s.Declared {
		if declared.Settings != nil {
			more, err := environ.List(declared.Settings.Prefix, declared.Settings.Type)
			if all = append(all, more...); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(all, func(a, b environ.Variable) int { return cmp.Compare(a.Name, b.Name) })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "VARIABLE\tDEFAULT\tNOTES")
	for _, v := range slices.Compact(all) {
		if v.Required && v.Default == "" {
			v.Default = "(required)"
		}
		if v.Secret {
			v.Default, v.Description = secretDefault(v), strings.TrimSpace(v.Description+" Secret; or set "+v.Name+"_FILE.")
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", v.Name, v.Default, v.Description)
	}
	return table.Flush()
}

func secretDefault(v environ.Variable) string {
	if v.Default == "" || v.Default == "(required)" {
		return v.Default
	}
	return "(hidden)"
}

var placeholder = regexp.MustCompile(`\$\{(\w+)(:[^}]*)?}`)

func (s Service) placeholders() (all []environ.Variable) {
	var names []string
	for _, d := range s.listeners() {
		names = append(append(names, d.Group, d.Pattern), d.Topics...)
		for _, o := range outlets(d) {
			names = append(names, o.Topic)
		}
	}
	for _, p := range s.producers() {
		names = append(names, p.Writes.Topic, cmp.Or(p.Reads, p.Writes).Topic)
	}
	for _, match := range placeholder.FindAllStringSubmatch(strings.Join(names, " "), -1) {
		all = append(all, environ.Variable{Name: match[1], Default: strings.TrimPrefix(match[2], ":"), Required: match[2] == "", Description: "Names a topic or a group."})
	}
	return all
}

func (s Service) outline(d *topology.Declaration) *plan.Listener {
	l := d.Outline()
	l.Naming = s.Env.Naming
	return l
}
