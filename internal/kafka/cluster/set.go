package cluster

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Set holds the clusters that a service's topics are on. It is filled while the
// app is assembled, and only read afterwards.
type Set struct {
	// Settings returns those of a named cluster, or of the default one for "".
	Settings func(name string) (Settings, error)

	clusters map[string]*Cluster
	closing  sync.Once
}

// Declare adds a topic, or details to one, and opens its cluster.
func (s *Set) Declare(t topology.Topic) error {
	c, err := s.open(t.Name)
	if err == nil {
		c.declare(t)
	}
	return err
}

// DeclareListener adds every topic that a listener reads or writes.
func (s *Set) DeclareListener(l *plan.Listener) error {
	for _, name := range l.Outputs {
		if err := s.Declare(topology.Topic{Name: name}); err != nil {
			return err
		}
	}
	c, err := s.open(l.Home())
	if err == nil {
		c.declareInputs(l)
	}
	return err
}

// DeclareTable adds a table's topic.
func (s *Set) DeclareTable(t *plan.Table) error {
	c, err := s.open(t.Topic)
	if err == nil {
		p := c.spec(t.Topic)
		p.table, p.keepsRows = true, p.keepsRows || !t.RowsExpire
		if lag, _ := strconv.ParseInt(p.declared.Config[plan.CompactionLag], 10, 64); t.History.Milliseconds() > lag {
			p.declared.Config[plan.CompactionLag] = strconv.FormatInt(t.History.Milliseconds(), 10)
		}
	}
	return err
}

func (s *Set) open(topic string) (*Cluster, error) {
	name, _ := plan.SplitTopic(topic)
	if c := s.clusters[name]; c != nil {
		return c, nil
	}
	settings, err := s.Settings(name)
	if err != nil {
		return nil, err
	}
	c, err := open(settings)
	if err != nil {
		return nil, err
	}
	if s.clusters == nil {
		s.clusters = map[string]*Cluster{}
	}
	s.clusters[name] = c
	return c, nil
}

// Of returns the cluster of a declared topic.
func (s *Set) Of(topic string) *Cluster {
	name, _ := plan.SplitTopic(topic)
	return s.clusters[name]
}

// Named returns the cluster that [record.Topic.Cluster] names.
func (s *Set) Named(name string) *Cluster { return s.clusters[name] }

// Topic returns a topic by its declared name.
func (s *Set) Topic(name string) *record.Topic { return s.Of(name).topic(name) }

// Prepare creates the missing topics and learns the facts of all. It waits out
// an outage, and fails only when a setting or a cluster has to change.
func (s *Set) Prepare(ctx context.Context) error {
	all, ctx := errgroup.WithContext(ctx)
	for _, c := range s.clusters {
		all.Go(func() error { return c.prepare(ctx) })
	}
	return all.Wait()
}

// Ready names the topics that the service waits for others to create, or returns nil.
func (s *Set) Ready() (err error) {
	for _, c := range s.clusters {
		err = errors.Join(err, c.missing())
	}
	return err
}

// Send implements topology.Sender.
func (s *Set) Send(ctx context.Context, topic string, outs []*record.Out) error {
	return s.Of(topic).send(ctx, topic, outs)
}

// Close releases the clients. It may be called again.
func (s *Set) Close() {
	s.closing.Do(func() {
		var all sync.WaitGroup
		for _, c := range s.clusters {
			all.Go(c.close)
		}
		all.Wait()
	})
}
