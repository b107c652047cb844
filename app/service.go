package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/cluster"
	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/topology"
)

// service is one run of an app. Its fields are set while fx builds the graph.
type service struct {
	// stop begins the shutdown.
	stop     context.CancelFunc
	settings *settings
	log      *zap.Logger
	cluster  *cluster.Cluster
	engines  []*engine.Engine
	// abandoned is set when there is no time left to close anything.
	abandoned bool
	closed    sync.Once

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
func (s *service) found(lifecycle fx.Lifecycle, settings *settings, log *zap.Logger, mux *http.ServeMux) (err error) {
	s.settings, s.log = settings, log
	if s.cluster, err = cluster.Open(settings.cluster(log)); err != nil {
		return mistake{fmt.Errorf("the Kafka settings: %w", err)}
	}
	if settings.Kafka.GroupProtocol == kip848 && settings.vars["KAFKA_SESSION_TIMEOUT"] != "" {
		log.Warn("KAFKA_SESSION_TIMEOUT has no effect with KAFKA_GROUP_PROTOCOL=consumer: the broker sets the session timeout")
	}
	s.serve(lifecycle, mux)
	lifecycle.Append(fx.StopHook(s.closeCluster))
	s.supervise(lifecycle, s.cluster.Prepare)
	return nil
}

func (s *service) closeCluster() { s.closed.Do(s.cluster.Close) }

// closeClusters covers the runs in which the stop hooks never came.
func (s *service) closeClusters() {
	if s.cluster != nil && !s.abandoned {
		s.closeCluster()
	}
}

func newSender(s *service) topology.Sender { return s.cluster }

type parts struct {
	fx.In

	Listeners []*topology.Listener `group:"headwater.listeners"`
	Topics    []topology.Topic     `group:"headwater.topics"`
	Jobs      []job                `group:"headwater.jobs"`
}

// assemble adds the listeners and jobs, after all that they depend on.
func (s *service) assemble(lifecycle fx.Lifecycle, p parts, registry prometheus.Registerer) error {
	for _, t := range p.Topics {
		s.cluster.Declare(t)
	}
	groups := map[string]bool{}
	var runs []func(context.Context) error
	for _, l := range p.Listeners {
		if groups[l.Group] {
			return mistake{fmt.Errorf("two listeners are in group %s: name them apart with listener.Group", l.Group)}
		}
		groups[l.Group] = true
		s.cluster.DeclareListener(l)
		e := engine.New(l, s.cluster, s.settings.engine(), s.log, registry)
		s.engines = append(s.engines, e)
		runs = append(runs, e.Run)
	}
	s.supervise(lifecycle, append(runs, s.untilAllEnd(p.Jobs)...)...)
	return nil
}

// supervise runs the functions from start to stop, and stops them side by side.
// The first to fail stops the app.
func (s *service) supervise(lifecycle fx.Lifecycle, runs ...func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	lifecycle.Append(fx.StartStopHook(
		func() {
			for _, run := range runs {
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
