package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/ops/console"
)

func newRegistry() (prometheus.Registerer, prometheus.Gatherer) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "headwater_build_info", Help: "The service's version.", ConstLabels: prometheus.Labels{"version": buildVersion()},
	}).Set(1)
	return registry, registry
}

func newMux(s *service, gatherer prometheus.Gatherer) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /livez", probe(func(context.Context) error { return s.allEngines((*engine.Engine).Live) }))
	mux.Handle("GET /metrics", promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{}))
	return mux
}

func (s *service) mountConsole(lifecycle fx.Lifecycle, p parts) {
	if !s.settings.ConsoleEnabled {
		return
	}
	c := console.New(console.Config{
		Service: programName(), Version: buildVersion(), Replica: s.settings.Kafka.ClientID, Token: s.settings.ConsoleToken,
		Engines: s.engines, Clusters: &s.clusters, Peers: s.peers, Gatherer: p.Gatherer, Ready: s.ready, SetPaused: p.Control.set,
		Shadow: s.settings.Shadow, Outlets: p.Environment.Outlets,
	})
	c.Mount(p.Mux)
	lifecycle.Append(fx.StopHook(c.Close))
}

func (s *service) allEngines(check func(*engine.Engine) error) (err error) {
	for _, e := range s.engines {
		err = errors.Join(err, check(e))
	}
	return err
}

// probe answers 200 if check passes, or else 503 and why.
func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// serve keeps the HTTP server up from before the modules start until after they
// have stopped, so that probes are answered throughout.
func (s *service) serve(lifecycle fx.Lifecycle, mux *http.ServeMux) {
	if s.settings.HTTPAddr == "" {
		return
	}
	var routes http.Handler = mux
	if s.settings.ConsoleEnabled {
		routes = console.AtRoot(mux)
	}
	server := &http.Server{Handler: boundBodies(routes, bodyPatience), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	served := make(chan struct{})
	lifecycle.Append(fx.StartStopHook(
		func(ctx context.Context) error {
			socket, err := new(net.ListenConfig).Listen(ctx, "tcp", s.settings.HTTPAddr)
			if err != nil {
				return fmt.Errorf("HTTP_ADDR: %w; give each replica on a machine its own port, or :0 for any free one", err)
			}
			s.peers.Advertise(s.settings.PeerAddr, socket.Addr().(*net.TCPAddr))
			socket = s.peers.Accept(server, socket)
			server.ErrorLog = zap.NewStdLog(s.log)
			s.log.Info("serving HTTP", zap.Stringer("address", socket.Addr()))
			go func() {
				defer close(served)
				if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
					s.fail(fmt.Errorf("serving HTTP: %w", err))
				}
			}()
			return nil
		},
		func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, s.settings.ShutdownTimeout/50)
			defer cancel()
			if server.Shutdown(ctx) != nil {
				_ = server.Close()
			}
			<-served
		},
	))
}
