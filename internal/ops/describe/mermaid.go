package describe

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/headwater/headwater/internal/plan/topology"
)

// chart collects a flowchart. Nodes are numbered, so that names appear only as labels.
type chart struct {
	nodes, edges []string
	topics       map[string]string
	count        int
}

// Topology writes a Mermaid flowchart: topics, handlers, state, topics.
func (s Service) Topology(w io.Writer) error {
	c := &chart{topics: map[string]string{}}
	for _, d := range s.listeners() {
		s.chartListener(c, d)
	}
	for _, p := range s.producers() {
		producer := c.node(`(["%s"])`, "producer of "+p.Writes.Type.String())
		c.edge(producer, "-->", c.topic(s.name(p.Writes.Topic)), "")
		if p.Reads != nil {
			c.edge(c.topic(s.name(p.Reads.Topic)), "-->", producer, "replies")
		}
	}
	_, err := fmt.Fprintf(w, "flowchart LR\n%s", strings.Join(slices.Concat(c.nodes, c.edges), ""))
	return err
}

func (s Service) chartListener(c *chart, d *topology.Declaration) {
	group := c.id()
	c.nodes = append(c.nodes, fmt.Sprintf("  subgraph %s[\"%s\"]\n", group, label(s.name(d.Group))))
	var handlers, stores []string
	for _, route := range d.Routes {
		handlers = append(handlers, c.node(`("%s")`, route.Name))
	}
	for _, store := range d.Stores {
		stores = append(stores, c.node(`[("%s")]`, store.Name))
	}
	c.nodes = append(c.nodes, "  end\n")

	topics := s.topics(d)
	for i, route := range d.Routes {
		for _, topic := range topics {
			if route.Role == topology.DeadLetter {
				topic = s.outline(d).DeadLetters(topic, nil)
			}
			if route.Role != topology.Due {
				c.edge(c.topic(topic), "-->", handlers[i], route.Value)
			}
		}
		// Any handler may use any of its listener's state.
		for _, store := range stores {
			c.edge(handlers[i], "---", store, "")
		}
	}
	for _, o := range outlets(d) {
		c.edge(group, "-->", c.topic(s.name(o.Topic)), "")
	}
	for _, topic := range topics {
		for _, exit := range s.outline(d).Exits(topic) {
			c.edge(group, "-.->", c.topic(exit), "failed")
		}
	}
}

func (c *chart) id() string {
	c.count++
	return fmt.Sprint("n", c.count)
}

func (c *chart) node(shape, name string) string {
	id := c.id()
	c.nodes = append(c.nodes, "  "+id+fmt.Sprintf(shape, label(name))+"\n")
	return id
}

func (c *chart) topic(name string) string {
	if c.topics[name] == "" {
		c.topics[name] = c.node(`[/"%s"/]`, name)
	}
	return c.topics[name]
}

func (c *chart) edge(from, arrow, to, text string) {
	if text != "" {
		arrow += `|"` + label(text) + `"|`
	}
	if edge := fmt.Sprintf("  %s %s %s\n", from, arrow, to); !slices.Contains(c.edges, edge) {
		c.edges = append(c.edges, edge)
	}
}

// label writes all but the plainest characters as Mermaid's entity codes.
func label(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .-_/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
