package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/engine"
)

// ReadyWhen makes /readyz answer 503 while check fails for the app's T:
//
//	app.ReadyWhen("database", (*sql.DB).PingContext)
//
// Each probe calls it, between the modules' start and their stop, with a context that ends
// with the probe or after 5 s. The answer names the check, and its error goes to the log.
// Listeners keep running while it fails; to hold them, see [Control].
//
// Checks run in parallel, and an open console runs them once a second.
func ReadyWhen[T any](name string, check func(T, context.Context) error) fx.Option {
	if name == "" || check == nil {
		return fx.Error(errors.New("app.ReadyWhen needs a name and a function"))
	}
	return fx.Provide(fx.Annotate(func(dependency T) *readinessCheck {
		return &readinessCheck{name: name, check: func(ctx context.Context) error { return check(dependency, ctx) }}
	}, fx.ResultTags(`group:"headwater.checks"`)))
}

const checkTimeout = 5 * time.Second

type readinessCheck struct {
	name    string
	check   func(context.Context) error
	failing atomic.Bool
}

// run keeps the check's own error from the probe, which anyone may call.
func (c *readinessCheck) run(ctx context.Context, log *zap.Logger) error {
	err := c.check(ctx)
	changed := c.failing.Swap(err != nil) != (err != nil)
	if err == nil {
		if changed {
			log.Info("a readiness check passes again", zap.String("check", c.name))
		}
		return nil
	}
	if changed {
		log.Warn("a readiness check fails", zap.String("check", c.name), zap.Error(err))
	}
	return fmt.Errorf("check %s fails; the log says why", c.name)
}

// readiness runs the modules' checks side by side.
type readiness struct {
	checks  []*readinessCheck
	log     *zap.Logger
	running atomic.Bool
}

func (r *readiness) check(ctx context.Context) error {
	if len(r.checks) > 0 && !r.running.Load() {
		return errors.New("the modules are starting or stopping")
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	errs := make([]error, len(r.checks))
	var checking sync.WaitGroup
	for i, c := range r.checks {
		checking.Go(func() { errs[i] = c.run(ctx, r.log) })
	}
	checking.Wait()
	return errors.Join(errs...)
}

// mountReadiness comes after the modules' routes, so that a clash is an error and no panic.
func (s *service) mountReadiness(lifecycle fx.Lifecycle, p parts) error {
	const route = "GET /readyz"
	if _, taken := p.Mux.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/readyz"}}); taken == route || taken == "/readyz" {
		return errors.New("/readyz is the app's own route; add a check to it with app.ReadyWhen")
	}
	r := &readiness{checks: p.Checks, log: s.log}
	lifecycle.Append(fx.StartStopHook(func() { r.running.Store(true) }, func() { r.running.Store(false) }))
	s.ready = func(ctx context.Context) error {
		if err := s.clusters.Ready(); err != nil {
			return err
		} else if err := s.settings.shadow.Ready(); err != nil {
			return err
		}
		return errors.Join(s.tablesReady(), s.allEngines((*engine.Engine).Ready), r.check(ctx))
	}
	p.Mux.Handle(route, probe(s.ready))
	return nil
}
