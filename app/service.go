package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/state/table"
)

// service is one run of an app. Its fields are set while fx builds the graph.
type service struct {
	// stop begins the shutdown.
	stop     context.CancelFunc
	settings *settings
	log      *zap.Logger
	clusters cluster.Set
	peers    *peer.Peers
	// traces is nil unless the settings name a collector.
	traces  trace.TracerProvider
	engines []*engine.Engine
	// ready is what /readyz answers by.
	ready  func(context.Context) error
	tables []*table.Table
	// foundation is what runs from before the modules start until after they stop.
	foundation []func(context.Context) error
	// abandoned is set when there is no time left to close anything.
	abandoned bool

	mu       sync.Mutex
	failures []error
}

// fail stops the app, which then exits with err.
func (s *service) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, err)
	s.stop()
}

func (s *service) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.failures...)
}

// found sets up what must be there before the modules start.
func (s *service) found(lifecycle fx.Lifecycle, settings *settings, mux *http.ServeMux, traces traceExport) (err error) {
	s.settings = settings
	if s.peers, err = peer.New(settings.PeerToken, settings.ConsoleToken); err != nil {
		return topology.ConfigError{Err: fmt.Errorf("PEER_TOKEN: %w", err)}
	}
	lifecycle.Append(fx.StopHook(s.peers.Close))
	if s.traces, err = s.exportTraces(lifecycle, traces.Exporter); err != nil {
		return topology.ConfigError{Err: err}
	}
	s.serve(lifecycle, mux)
	lifecycle.Append(fx.StopHook(s.clusters.Close))
	s.foundation = append(s.foundation, s.prepare)
	s.supervise(lifecycle, &s.foundation)
	return nil
}

// closeClusters covers the runs in which the stop hooks never came.
func (s *service) closeClusters() {
	if !s.abandoned {
		s.clusters.Close()
	}
}

func newSender(s *service, settings *settings) topology.Sender {
	if settings.rig != nil && settings.rig.Sender != nil {
		return settings.rig.Sender(&s.clusters)
	}
	return &s.clusters
}

type parts struct {
	fx.In

	Listeners []*plan.Listener  `group:"headwater.listeners"`
	Topics    []topology.Topic  `group:"headwater.topics"`
	Tables    []*plan.Table     `group:"headwater.tables"`
	Jobs      []job             `group:"headwater.jobs"`
	Checks    []*readinessCheck `group:"headwater.checks"`

	Environment *topology.Environment
	Control     *Control
	Registry    prometheus.Registerer
	Gatherer    prometheus.Gatherer
	Mux         *http.ServeMux

	Inbox  inbox.Inbox          `optional:"true"`
	Tokens TokenSource          `optional:"true"`
	Traces trace.TracerProvider `optional:"true"`
}

// assemble adds the listeners and jobs, after all that they depend on.
func (s *service) assemble(lifecycle fx.Lifecycle, p parts) error {
	s.clusters.Settings = func(name string) (cluster.Settings, error) { return s.settings.cluster(name, p.Tokens, s.log) }
	if err := cmp.Or(plan.CheckSteps(p.Listeners), p.Control.attach(p.Listeners, s.log), s.declareTopics(p), attachInbox(p.Listeners, p.Inbox), s.mountReadiness(lifecycle, p)); err != nil {
		return topology.ConfigError{Err: err}
	}
	settings := s.settings.engine(p, s.peers)
	if err := s.addTables(p.Tables, settings); err != nil {
		return topology.ConfigError{Err: err}
	}
	telemetry := engine.Telemetry{Log: s.log, Registry: p.Registry, Traces: cmp.Or(p.Traces, s.traces)}
	if telemetry.Traces == nil && namesCollector() && s.settings.rig == nil && len(p.Listeners) > 0 {
		return topology.ConfigError{Err: errNoExporter}
	}
	var runs []func(context.Context) error
	for _, l := range p.Listeners {
		rig := s.settings.rig
		// A test could not tell when a share group has nothing left to deliver.
		if l.Shared = l.Shared && rig == nil; rig != nil && rig.Serial {
			l.Workers = 1
		}
		e := engine.New(l, &s.clusters, settings, telemetry)
		e.ServePeers(p.Mux)
		p.Control.add(e)
		for _, store := range l.Stores {
			p.Environment.Owners[store] = topology.Owner{Listener: l, Query: e.Query, Scan: e.Scan}
		}
		s.engines = append(s.engines, e)
		if rig != nil {
			rig.Engines = append(rig.Engines, e)
		}
		if l.Positioned != nil {
			s.foundation = append(s.foundation, e.Run)
		} else {
			runs = append(runs, s.afterTables(e.Run))
		}
	}
	s.mountConsole(lifecycle, p)
	if runs = append(runs, s.untilAllEnd(p.Jobs)...); s.settings.explainGroup != "" {
		runs = []func(context.Context) error{s.explainKey()}
	}
	s.supervise(lifecycle, &runs)
	return nil
}

func (s *service) declareTopics(p parts) (err error) {
	for _, t := range p.Topics {
		if t.Name, err = p.Environment.Topic(t.Name); err == nil {
			err = s.clusters.Declare(t)
		}
		if err != nil {
			return err
		}
	}
	for _, l := range p.Listeners {
		if err == nil {
			err = s.clusters.DeclareListener(l)
		}
	}
	return err
}

// supervise runs the functions from start to stop, and stops them side by side.
// The first to fail stops the app.
func (s *service) supervise(lifecycle fx.Lifecycle, runs *[]func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	lifecycle.Append(fx.StartStopHook(
		func() {
			for _, run := range *runs {
				running.Go(func() {
					if err := run(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
						s.fail(err)
					}
				})
			}
		},
		func() {
			cancel()
			// fx gives up on a hook at the shutdown's deadline.
			running.Wait()
		},
	))
}
