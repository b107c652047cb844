package listenertest

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/memory"
)

// partitions is how many a topic has, unless the app says otherwise.
const partitions = 3

// inMemory has a cluster in memory for each that the app names.
type inMemory struct {
	app  *App
	seed uint64
	// rig is that of the latest run.
	rig atomic.Pointer[topology.Rig]

	mu       sync.Mutex
	clusters map[string]*memory.Cluster
}

func (m *inMemory) prepare(rig *topology.Rig) {
	// One handler at a time gives each listener's records the same order in every run.
	rig.Serial, rig.Env["KAFKA_PARTITIONS"] = true, strconv.Itoa(partitions)
	m.rig.Store(rig)
	rig.Client = func(name string) kafka.Client { return m.cluster(name) }
	rig.Sender = func(inner topology.Sender) topology.Sender { return settlingSender{inner, m.app, rig} }
}

func (m *inMemory) cluster(name string) *memory.Cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clusters[name] == nil {
		m.clusters[name] = memory.New(m.app.clock.Now)
		m.clusters[name].Seed, m.clusters[name].Quiet = m.seed, m.quiet
	}
	return m.clusters[name]
}

func (m *inMemory) quiet() (quiet bool, progress uint64) {
	quiet = true
	for _, e := range m.rig.Load().Engines {
		if listener, is := e.(*engine.Engine); is {
			q, p := listener.Quiet()
			quiet, progress = quiet && q, progress+p
		}
	}
	return quiet, progress
}

func (m *inMemory) write(ctx context.Context, topic string, r record.Record) error {
	name, _ := plan.SplitTopic(topic)
	r.Topic = m.app.env.FullName(topic)
	// The app does not create the topics that a pattern matches.
	count, _ := strconv.Atoi(m.app.env.Vars["KAFKA_PARTITIONS"])
	if err := m.cluster(name).Create(ctx, r.Topic, count, 1, nil); err != nil {
		return err
	}
	return m.cluster(name).Append(r)
}

func (m *inMemory) read(_ context.Context, topic string) ([]record.Record, error) {
	name, _ := plan.SplitTopic(topic)
	return m.cluster(name).Records(m.app.env.FullName(topic)), nil
}

// settlingSender lets a test that sends through the app's own producer see the result at once.
type settlingSender struct {
	topology.Sender
	app *App
	rig *topology.Rig
}

func (s settlingSender) Send(ctx context.Context, topic string, outs []*record.Out) error {
	// A handler or a start hook would wait for itself.
	wait := s.app.waiting.Load() == 0 && !slices.ContainsFunc(s.rig.Engines, topology.Engine.Busy)
	if err := s.Sender.Send(ctx, topic, outs); err != nil || !wait {
		return err
	}
	return s.app.settleEngines(ctx, s.rig.Engines)
}
