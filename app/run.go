package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/fx"
)

// Run runs the modules until SIGTERM or SIGINT, drains, and exits the process:
// with 0 after a complete drain, otherwise with 1 and the cause on standard
// error. A second signal ends the process at once.
//
// With HEADWATER_DESCRIBE set to the name of a description, such as settings, it only prints that.
// It answers the arguments --help and --version, and exits with 2 for any other; see [OwnArguments].
func Run(modules ...fx.Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()
		// fx listens too, which would swallow the second signal.
		signal.Reset(os.Interrupt, syscall.SIGTERM)
	})
	paceCollector()
	err := RunContext(ctx, fx.Options(modules...), fx.Supply(unparsedArguments()))
	if err != nil {
		if fmt.Fprintln(os.Stderr, err); errors.Is(err, errArguments) {
			os.Exit(2)
		}
		os.Exit(1)
	}
	os.Exit(0)
}

// startTimeout bounds the start hooks of the modules. Kafka is waited for later,
// and without limit.
const startTimeout = 2 * time.Minute

// RunContext is [Run] for tests and larger programs: it also stops when ctx
// ends, and returns its error instead of exiting. Stopping takes at most
// SHUTDOWN_TIMEOUT.
func RunContext(ctx context.Context, modules ...fx.Option) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &service{stop: stop}
	defer s.closeClusters()
	application := s.build(ctx, modules, fx.Provide(newSlogLogger))
	if providedTwice(application.Err()) == "*slog.Logger" {
		// The modules bring their own. fx finds that out before it invokes anything.
		application = s.build(ctx, modules, fx.Options())
	}
	if err := application.Err(); errors.Is(err, errDescribed) {
		return nil
	} else if err != nil {
		return explain(err)
	}

	// The last twentieth is for the process to end.
	budget, deadline := s.settings.ShutdownTimeout/20*19, make(chan time.Time, 1)
	// fx undoes a failed start with this context, so a signal must not end it at once.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() {
		deadline <- time.Now().Add(budget)
		select {
		case <-time.After(budget):
			cancel()
		case <-starting.Done():
		}
	})
	err := application.Start(starting)
	if ctx.Err() != nil && starting.Err() != nil {
		s.abandoned = true
		return errors.Join(s.failure(), s.overdue())
	}
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if err == nil {
		select {
		case <-ctx.Done():
		case asked := <-application.Wait():
			if asked.ExitCode != 0 {
				err = fmt.Errorf("a module shut the app down with exit code %d", asked.ExitCode)
			}
		}
	}

	stop()
	stopping, cancelStop := context.WithDeadline(context.WithoutCancel(ctx), <-deadline)
	defer cancelStop()
	if stopErr := application.Stop(stopping); errors.Is(stopErr, context.DeadlineExceeded) {
		s.abandoned = true
		err = errors.Join(err, s.overdue())
	} else {
		err = errors.Join(err, stopErr)
	}
	return errors.Join(s.failure(), err)
}

// build relies on fx running a module's invokes in order and before the root's, and stop hooks
// in reverse. So the foundation outlives the modules, and they the listeners.
func (s *service) build(running context.Context, modules []fx.Option, defaults fx.Option) *fx.App {
	return fx.New(
		fx.NopLogger,
		fx.Supply(s, &s.clusters),
		fx.Module("headwater",
			fx.Provide(loadSettings, newEnvironment, newLogger, newRegistry, newMux, newSender, newControl, newShadow), defaults,
			fx.Invoke(answerArguments, describeIfAsked, s.found),
		),
		fx.Module("modules",
			fx.Decorate(func(l fx.Lifecycle) fx.Lifecycle { return interruptible{l, running} }),
			fx.Module("logger", fx.Invoke(s.useLogger)),
			fx.Options(modules...),
		),
		fx.Invoke(s.divert, s.assemble),
	)
}

func (s *service) overdue() error {
	return fmt.Errorf("stopping took longer than SHUTDOWN_TIMEOUT (%v)", s.settings.ShutdownTimeout)
}

// interruptible ends the context of the modules' start hooks when the app is told
// to stop.
type interruptible struct {
	fx.Lifecycle
	running context.Context
}

func (l interruptible) Append(hook fx.Hook) {
	if start := hook.OnStart; start != nil {
		hook.OnStart = func(ctx context.Context) error {
			if err := l.running.Err(); err != nil {
				return err
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(l.running, cancel)()
			return start(ctx)
		}
	}
	l.Lifecycle.Append(hook)
}
